#include "bringup/check/reference.h"

#include "backends/tflite/interpreted.h"
#include "core/fail.h"
#include "graph/model_format.h"
#include "graph/tflite.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/settings.h"
#include "recipe/stages.h"

namespace foveal::check {
namespace {

/// The runtime's plain kernels on the CPU.
Recipe plainly(Entries entries) {
  std::erase_if(entries, [](const Entry& entry) {
    const std::string_view key = key_within_stage(entry.key);
    return key == "preprocess.device" ||
           (key.starts_with("run.") && key != "run.threads" && key != "run.custom_ops");
  });
  return from_entries(entries).set("run.optimization", "none");
}

/// Not if it cannot be read, which the step that loads it reports.
bool is_uncompiled(const std::filesystem::path& model) {
  try {
    const ModelFormat format = detect_model_format(model);
    return format == ModelFormat::onnx ||
           (format == ModelFormat::tflite &&
            tflite::find_compiled(read_tflite_graph(model)) == nullptr);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<std::pair<Recipe, std::string>> choose_reference(const Options& options,
                                                               const Report& report) {
  if (options.reference) {
    return std::pair(from_entries(options.reference->keys().main), "the reference");
  }
  const Recipe::Keys& keys = report.recipe.keys();
  const std::optional<inspect::Report>& model = report.model;
  if (model && model->compiled_for.empty() &&
      (model->format == ModelFormat::onnx || model->format == ModelFormat::tflite)) {
    return std::pair(plainly(keys.main), "the same model, unoptimised on the CPU");
  }
  if (keys.fallbacks.empty()) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < keys.fallbacks.size(); ++i) {
    const Entries entries = with_fallback(keys.main, keys.fallbacks[i]);
    if (is_uncompiled(read_settings(entries).model.path)) {
      return std::pair(from_entries(entries), fmt::format("fallback {}", i + 1));
    }
  }
  return std::pair(from_entries(with_fallback(keys.main, keys.fallbacks.back())),
                   "the last fallback");
}

Recipe load_reference(const std::filesystem::path& path, const Recipe& tested) {
  Recipe loaded = Recipe::load(path);
  const Entry* model = find_entry(loaded.keys().main, "model.path");
  if (model == nullptr || loaded.keys().main.size() > 1) {
    return loaded;
  }
  Entries entries = without_stages(tested.keys().main);
  std::erase_if(entries, [](const Entry& entry) {
    return entry.key == "preprocess.dtype" || entry.key == "preprocess.layout" ||
           entry.key == "preprocess.scale" || entry.key == "preprocess.zero_point" ||
           entry.key.starts_with("baked.");
  });
  entries.push_back(*model);
  return plainly(entries);
}

}  // namespace foveal::check
