#include "pipeline/ultralytics.h"

#include "core/fail.h"
#include "core/text.h"

namespace foveal {

void add_ultralytics_defaults(const ModelInfo& model, Entries& entries) {
  const auto noted = [&](std::string_view key) {
    const auto found = model.metadata.find(key);
    return found == model.metadata.end() ? "" : lowercase(found->second);
  };
  std::string task = noted("task");
  if (noted("author") != "ultralytics" || task.empty() ||
      find_entry(entries, "preset") != nullptr) {
    return;
  }
  if ((noted("head") + noted("description")).find("rtdetr") != std::string::npos ||
      noted("description").find("rt-detr") != std::string::npos) {
    task = "RT-DETR";
  }
  if (task != "detect" && task != "classify" && find_entry(entries, "decode.type") == nullptr) {
    fail(ErrorCode::bad_recipe,
         "this is an Ultralytics {} model, and Foveal decodes its YOLO detect and classify models; "
         "set decode.type to raw for its outputs as they are",
         task);
  }
  const Entries implied =
      parse_recipe(fmt::format("preset = '{}'\n{}",
                               task == "classify" ? "ultralytics-classify" : "ultralytics",
                               task == "RT-DETR" ? "preprocess.fit = 'stretch'" : ""),
                   "the model's metadata", {})
          .main;
  entries.insert(entries.begin(), implied.begin(), implied.end());
}

}  // namespace foveal
