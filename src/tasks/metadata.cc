#include "tasks/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string>
#include <string_view>

#include "recipe/parser.h"
#include "tasks/task.h"
#include "tasks/ultralytics.h"

namespace foveal {
namespace {

bool has_square_input(const ModelInfo& model) {
  std::istringstream sides(metadata_value(model, "imgsz"));
  char punctuation = 0;
  int height = 0;
  int width = 0;
  return !(sides >> punctuation >> height >> punctuation >> width) || height == width;
}

void add_below(Entries& entries, std::string_view toml) {
  const Entries implied = parse_keys(toml, kByMetadata);
  entries.insert(entries.begin(), implied.begin(), implied.end());
}

}  // namespace

void add_ultralytics_defaults(const ModelInfo& model, Entries& entries) {
  const std::string noted = ultralytics_task_of(model);
  const bool classifies = noted == "classify";
  const Preset* special = find_preset("ultralytics-" + noted);
  const std::string_view own = special != nullptr ? special->name : "ultralytics";
  const std::string chosen = preset_named_in(entries);
  if (noted.empty() || (!chosen.empty() && chosen != own)) {
    return;
  }
  if (classifies ? !has_square_input(model) : is_rt_detr(model)) {
    add_below(entries, "preprocess.fit = 'stretch'");
  }
  if (chosen.empty()) {
    add_below(entries, fmt::format("preset = '{}'", own));
  }
  // The preset's own task needs no key.
  const auto task = std::ranges::find(all_tasks(), noted, &Task::ultralytics_task);
  if (task != all_tasks().end() && std::ranges::count(task->presets, own, &Preset::name) == 0) {
    add_below(entries, fmt::format("decode.type = '{}'", task->name));
  }
}

void add_tflite_defaults(const ModelInfo& model, Entries& entries) {
  const auto is_stated = [&](const char* key) { return find_entry(entries, key) != nullptr; };
  const auto levels = [&](std::string_view key) {
    const std::string list = metadata_value(model, key);
    const bool has_one = list.size() > 2 && list.find(',') == std::string::npos;
    return has_one ? list.substr(1, list.size() - 2) : list;
  };
  const bool takes_values = model.inputs.size() == 1 &&
                            (size_of(model.inputs[0].dtype) > 1 || model.inputs[0].quantization);
  if (takes_values && metadata_value(model, "mean").starts_with('[') &&
      metadata_value(model, "std").starts_with('[') && preset_named_in(entries) != "raw" &&
      std::ranges::none_of(std::array{"preprocess.divisor", "preprocess.mean", "preprocess.std"},
                           is_stated)) {
    add_below(entries, fmt::format("preprocess = {{ divisor = 1, mean = {}, std = {} }}",
                                   levels("mean"), levels("std")));
  }
}

}  // namespace foveal
