#include "tasks/ultralytics.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "core/fail.h"
#include "tasks/task.h"

namespace foveal {
namespace {

/// One of the export's arguments, which are a Python dict in ONNX and JSON in TFLite.
std::string export_argument(const ModelInfo& model, std::string_view name) {
  std::string arguments = metadata_value(model, "args");
  std::erase_if(arguments, [](char c) { return c == '\'' || c == '"' || c == ' '; });
  std::ranges::replace_if(arguments, [](char c) { return c == '{' || c == '}'; }, ',');
  const std::string key = fmt::format(",{}:", name);
  const std::size_t found = arguments.find(key);
  const std::string rest = found == std::string::npos ? "" : arguments.substr(found + key.size());
  return rest.substr(0, rest.find(','));
}

}  // namespace

std::string metadata_value(const ModelInfo& model, std::string_view key) {
  const auto found = model.metadata.find(key);
  return found == model.metadata.end() ? "" : lowercase(found->second);
}

std::string ultralytics_task_of(const ModelInfo& model) {
  return metadata_value(model, "author") == "ultralytics" ? metadata_value(model, "task") : "";
}

/// Older exports have no `head`. Their description is "Ultralytics NAME model trained on DATA".
bool is_rt_detr(const ModelInfo& model) {
  if (const std::string head = metadata_value(model, "head"); !head.empty()) {
    return head == "rtdetrdecoder";
  }
  const std::string description = metadata_value(model, "description");
  return description.starts_with("ultralytics rtdetr") ||
         description.starts_with("ultralytics rt-detr");
}

void require_known_task(const ModelInfo& model) {
  std::vector<std::string_view> known;
  std::ranges::transform(all_tasks(), std::back_inserter(known), &Task::ultralytics_task);
  const std::string task = ultralytics_task_of(model);
  if (std::ranges::count(known, task) == 0) {
    std::erase(known, "");
    fail(ErrorCode::bad_recipe,
         "this is an Ultralytics {} model, and Foveal decodes its {} models; set decode.type to "
         "raw for its outputs as they are",
         task, alternatives(known));
  }
}

ExportedHead exported_head(const Evidence& evidence) {
  const ModelInfo& model = evidence.model;
  const bool has_nms = export_argument(model, "nms") == "true";
  ExportedHead head{has_nms || metadata_value(model, "end2end") == "true"};
  // Its TFLite exports give fractions, but for the lists of those that take NCHW.
  const Shape& input = model.inputs.front().shape;
  head.in_fractions = evidence.format == ModelFormat::tflite &&
                      (!head.is_list || (!input.empty() && input.back() <= 4));
  if (has_nms) {
    constexpr float kUsualConfidence = 0.25F;
    const std::string confidence = export_argument(model, "conf");
    head.score_floor = confidence.starts_with('0') || confidence.starts_with('1')
                           ? std::strtof(confidence.c_str(), nullptr)
                           : kUsualConfidence;
  }
  return head;
}

}  // namespace foveal
