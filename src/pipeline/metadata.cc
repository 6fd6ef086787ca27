#include "pipeline/metadata.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/fail.h"
#include "core/text.h"
#include "pipeline/values.h"

namespace foveal {
namespace {

/// In lower case, and empty if it is absent.
std::string note_of(const ModelInfo& model, std::string_view key) {
  const auto found = model.metadata.find(key);
  return found == model.metadata.end() ? "" : lowercase(found->second);
}

bool is_ultralytics(const ModelInfo& model) {
  return note_of(model, "author") == "ultralytics" && !note_of(model, "task").empty();
}

/// One of the export's arguments, which are a Python dict in ONNX and JSON in TFLite.
std::string export_argument(const ModelInfo& model, std::string_view name) {
  std::string arguments = note_of(model, "args");
  std::erase_if(arguments, [](char c) { return c == '\'' || c == '"' || c == ' '; });
  std::ranges::replace_if(arguments, [](char c) { return c == '{' || c == '}'; }, ',');
  const std::string key = fmt::format(",{}:", name);
  const std::size_t found = arguments.find(key);
  const std::string rest = found == std::string::npos ? "" : arguments.substr(found + key.size());
  return rest.substr(0, rest.find(','));
}

/// Older exports have no `head`. Their description is "Ultralytics NAME model trained on DATA".
bool is_rt_detr(const ModelInfo& model) {
  if (const std::string head = note_of(model, "head"); !head.empty()) {
    return head == "rtdetrdecoder";
  }
  const std::string description = note_of(model, "description");
  return description.starts_with("ultralytics rtdetr") ||
         description.starts_with("ultralytics rt-detr");
}

bool has_square_input(const ModelInfo& model) {
  std::istringstream sides(note_of(model, "imgsz"));
  char punctuation = 0;
  int height = 0;
  int width = 0;
  return !(sides >> punctuation >> height >> punctuation >> width) || height == width;
}

std::string chosen_preset(const Entries& entries) {
  const Entry* preset = find_entry(entries, "preset");
  return preset != nullptr ? values::read_word(*preset) : "";
}

Entries noted_keys(std::string_view toml) {
  Entries keys = parse_recipe(toml, std::string(kMetadataOrigin), {}).main;
  for (Entry& key : keys) {
    key.origin = kMetadataOrigin;
  }
  return keys;
}

void add_below(Entries& entries, std::string_view toml) {
  const Entries implied = noted_keys(toml);
  entries.insert(entries.begin(), implied.begin(), implied.end());
}

}  // namespace

void add_ultralytics_defaults(const ModelInfo& model, Entries& entries) {
  const bool classifies = note_of(model, "task") == "classify";
  const std::string_view own = classifies ? "ultralytics-classify" : "ultralytics";
  const std::string chosen = chosen_preset(entries);
  if (!is_ultralytics(model) || (!chosen.empty() && chosen != own)) {
    return;
  }
  if (classifies ? !has_square_input(model) : is_rt_detr(model)) {
    add_below(entries, "preprocess.fit = 'stretch'");
  }
  if (chosen.empty()) {
    add_below(entries, fmt::format("preset = '{}'", own));
  }
}

void add_tflite_defaults(const ModelInfo& model, Entries& entries) {
  const auto is_stated = [&](const char* key) { return find_entry(entries, key) != nullptr; };
  const auto levels = [&](std::string_view key) {
    const std::string list = note_of(model, key);
    const bool has_one = list.size() > 2 && list.find(',') == std::string::npos;
    return has_one ? list.substr(1, list.size() - 2) : list;
  };
  const bool takes_values = model.inputs.size() == 1 &&
                            (size_of(model.inputs[0].dtype) > 1 || model.inputs[0].quantization);
  if (takes_values && note_of(model, "mean").starts_with('[') &&
      note_of(model, "std").starts_with('[') && chosen_preset(entries) != "raw" &&
      std::ranges::none_of(std::array{"preprocess.divisor", "preprocess.mean", "preprocess.std"},
                           is_stated)) {
    add_below(entries, fmt::format("preprocess = {{ divisor = 1, mean = {}, std = {} }}",
                                   levels("mean"), levels("std")));
  }
}

void require_known_task(const ModelInfo& model) {
  const std::string task = note_of(model, "task");
  if (is_ultralytics(model) && task != "detect" && task != "classify") {
    fail(ErrorCode::bad_recipe,
         "this is an Ultralytics {} model, and Foveal decodes its detect and classify models; set "
         "decode.type to raw for its outputs as they are",
         task);
  }
}

NotedYolo noted_yolo(const ModelSource& source) {
  const ModelInfo& model = source.info();
  const bool is_end_to_end = note_of(model, "end2end") == "true";
  if (model.outputs.size() != 1 || model.outputs[0].shape.size() > 3) {
    return {};
  }
  if (!is_ultralytics(model) || note_of(model, "task") != "detect") {
    return {noted_keys(is_end_to_end ? "decode.layout = 'end-to-end'" : "")};
  }
  if (is_rt_detr(model)) {
    // Older exports have a score for each class, and none of their boxes is suppressed either.
    const Shape& shape = model.outputs[0].shape;
    const bool has_scores = !shape.empty() && shape.back() > 0 && shape.back() != 6;
    return {noted_keys(fmt::format(
                "[decode]\nboxes = 'cxcywh'\ncoordinates = 'fractions'\n{}",
                has_scores ? "layout = 'v8-transposed'\niou = 1" : "layout = 'end-to-end'")),
            true};
  }
  const bool has_nms = export_argument(model, "nms") == "true";
  const bool is_list = has_nms || is_end_to_end;
  // Its TFLite exports give fractions, but for the lists of those that take NCHW.
  const Shape& input = model.inputs.front().shape;
  const bool in_fractions =
      source.format() == ModelFormat::tflite && (!is_list || (!input.empty() && input.back() <= 4));
  std::string toml =
      fmt::format("decode.coordinates = '{}'\n", in_fractions ? "fractions" : "pixels");
  // Before there was this note, YOLOv10's lists were exported without one.
  if (is_list || !note_of(model, "end2end").empty()) {
    toml += fmt::format("decode.layout = '{}'", is_list ? "end-to-end" : "v8");
  }
  NotedYolo noted{noted_keys(toml), true};
  if (has_nms) {
    constexpr float kUsualConfidence = 0.25F;
    const std::string confidence = export_argument(model, "conf");
    noted.score_floor = confidence.starts_with('0') || confidence.starts_with('1')
                            ? std::strtof(confidence.c_str(), nullptr)
                            : kUsualConfidence;
  }
  return noted;
}

}  // namespace foveal
