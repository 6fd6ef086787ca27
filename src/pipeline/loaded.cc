#include "pipeline/loaded.h"

#include <algorithm>

#include "core/fail.h"
#include "core/threads.h"
#include "pipeline/coarse_scores.h"
#include "pipeline/ultralytics.h"

namespace foveal {
namespace {

OpenModel open_entries(Entries entries, int most_streams, bool record_placement) {
  Settings settings = resolve(entries);
  if (settings.model.empty()) {
    fail(ErrorCode::bad_recipe, "the recipe names no model; set model.path");
  }
  RunOptions& run = settings.run;
  run.record_placement = record_placement;
  run.threads = resolve_threads(run.threads);
  run.streams = std::min({run.streams > 0 ? run.streams : run.threads, run.threads, most_streams});
  std::unique_ptr<Model> model = load_model(settings.model, run);
  add_ultralytics_defaults(model->info(), entries);
  return {std::move(entries), std::move(settings), std::move(model)};
}

}  // namespace

bool moves_elsewhere(const Entries& fallback) {
  return std::ranges::any_of(fallback, [](const Entry& entry) {
    return entry.key == "run.backend" || entry.key == "run.device" || entry.key == "run.provider";
  });
}

Entries with_fallback(Entries entries, const Entries& fallback) {
  if (moves_elsewhere(fallback)) {
    std::erase_if(entries, [](const Entry& entry) {
      return entry.key == "run.provider" || entry.key.starts_with("run.options.");
    });
  }
  entries.insert(entries.end(), fallback.begin(), fallback.end());
  return entries;
}

OpenModel open_model(const Recipe& recipe, int most_streams, bool record_placement) {
  const Recipe::Keys& keys = recipe.keys();
  Entries entries = keys.main;
  for (std::size_t next = 0;; ++next) {
    try {
      return open_entries(entries, most_streams, record_placement);
    } catch (const Error& error) {
      const bool is_missing =
          error.code() == ErrorCode::device_missing || error.code() == ErrorCode::runtime_missing;
      if (!is_missing || next == keys.fallbacks.size()) {
        throw;
      }
      warn(fmt::format("using fallback {}, because {}", next + 1, error.what()));
    }
    entries = with_fallback(keys.main, keys.fallbacks[next]);
  }
}

void complete_settings(OpenModel& opened) {
  Settings& settings = opened.settings;
  const ModelInfo& model = opened.model->info();
  settings.preprocess = resolve_preprocess(opened.entries, &model);
  settings.decode = resolve_decode(opened.entries, model);
  settings.labels = resolve_labels(settings, model);
  warn_of_coarse_scores(settings, model);
}

LoadedRecipe::LoadedRecipe(const Recipe& recipe, int most_streams)
    : OpenModel(open_model(recipe, most_streams)) {
  complete_settings(*this);
}

}  // namespace foveal
