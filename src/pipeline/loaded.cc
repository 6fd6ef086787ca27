#include "pipeline/loaded.h"

#include <algorithm>

#include "core/fail.h"
#include "core/threads.h"
#include "pipeline/cpu_keys.h"
#include "pipeline/cuda_keys.h"
#include "pipeline/decoding.h"
#include "pipeline/device_feed.h"
#include "pipeline/input_range.h"
#include "pipeline/metadata.h"
#include "pipeline/stages.h"

namespace foveal {

Entries entries_of(const Recipe& recipe, int fallback) {
  const Recipe::Keys& keys = recipe.keys();
  return fallback == 0 ? keys.main : with_fallback(keys.main, keys.fallbacks[fallback - 1]);
}

std::vector<std::filesystem::path> models_of(const Recipe& recipe) {
  std::vector<std::filesystem::path> models;
  const std::size_t fallbacks = recipe.keys().fallbacks.size();
  for (int choice = 0; fallbacks > 0 && std::cmp_less_equal(choice, fallbacks); ++choice) {
    models.push_back(model_files(entries_of(recipe, choice)).back());
  }
  return models;
}

OpenModel open_entries(Entries entries, int most_streams, const ModelLoader& load,
                       const std::vector<std::filesystem::path>& other_models) {
  Settings settings = resolve(entries);
  if (settings.model.empty()) {
    fail(ErrorCode::bad_recipe, "the recipe names no model; set model.path");
  }
  require_device(settings.preprocess.device);
  settings.pinned_cpus = cpus_to_pin(settings);
  // The threads that a runtime starts inherit it.
  const Pinning pinning(settings.pinned_cpus);
  RunOptions& run = settings.run;
  run.threads = resolve_threads(run.threads);
  if (run.streams > run.threads && most_streams > run.threads) {
    warn_once(fmt::format("streams {} {}", run.streams, run.threads),
              fmt::format("run.streams is cut from {} to {}, since each needs one of run.threads",
                          run.streams, run.threads));
  }
  run.streams = std::min({run.streams > 0 ? run.streams : run.threads, run.threads, most_streams});
  run.input_range = [entries, batch = run.batch](const ModelInfo& model) {
    Entries implied = entries;
    add_ultralytics_defaults(model, implied);
    try {
      return input_range(implied, model, batch);
    } catch (const Error&) {
      // Completing the settings reports it, to a caller that needs them.
      return std::optional<ShapeRange>();
    }
  };
  std::unique_ptr<Model> model = load_minding_cuda(entries, settings, load);
  auto source =
      std::make_unique<ModelSource>(model->info(), model_files(entries).back(), other_models);
  add_ultralytics_defaults(source->info(), entries);
  if (source->format() == ModelFormat::tflite) {
    add_tflite_defaults(source->info(), entries);
  }
  return {std::move(entries), std::move(settings), std::move(model), 0, std::move(source)};
}

bool is_absence(const Error& error) {
  return error.code() == ErrorCode::device_missing || error.code() == ErrorCode::runtime_missing;
}

bool inherits(const Entries& fallback, std::string_view key) {
  const auto is_under = [&](const std::string& table) {
    return key == table || key.starts_with(table + '.');
  };
  const bool is_the_devices_own = is_under("preprocess.device") || is_under("run.provider") ||
                                  is_under("run.options") || is_under("run.cuda");
  return !is_the_devices_own ||
         std::ranges::none_of(fold_first_stage(fallback), [](const Entry& entry) {
           return entry.key == "run.backend" || entry.key == "run.device" ||
                  entry.key == "run.provider";
         });
}

Entries with_fallback(Entries entries, const Entries& fallback) {
  if (find_entry(fallback, "model.path") != nullptr) {
    entries = without_stages(std::move(entries));
  }
  std::erase_if(entries, [&](const Entry& entry) { return !inherits(fallback, entry.key); });
  for (int number = 1; number <= count_stages(fallback); ++number) {
    const Entries own = entries_of_stage(fallback, number);
    const std::string stage = fmt::format("stage.{}.", number);
    const bool has_own_file = find_entry(own, "model.path") != nullptr;
    std::erase_if(entries, [&](const Entry& entry) {
      const std::string_view key = key_within_stage(entry.key);
      const bool describes_file = key == "outputs" || key == "transpose";
      return entry.key.starts_with(stage) &&
             (!inherits(own, key) || (has_own_file && describes_file));
    });
  }
  std::ranges::move(fold_first_stage(fallback), std::back_inserter(entries));
  return entries;
}

OpenModel open_model(const Recipe& recipe, int most_streams, bool record_placement) {
  const auto load = [&](const std::filesystem::path& path, RunOptions run) {
    run.record_placement = record_placement;
    return load_model(path, run);
  };
  for (int fallback = 0;; ++fallback) {
    try {
      OpenModel opened =
          open_entries(entries_of(recipe, fallback), most_streams, load, models_of(recipe));
      opened.fallback = fallback;
      return opened;
    } catch (const Error& error) {
      if (!is_absence(error) || fallback == std::ssize(recipe.keys().fallbacks)) {
        throw;
      }
      warn(fmt::format("turning to fallback {}, because {}", fallback + 1, error.what()));
    }
  }
}

void complete_settings(OpenModel& opened, bool diagnoses) {
  Settings& settings = opened.settings;
  const ModelInfo& model = opened.model->info();
  settings.preprocess = resolve_preprocess(opened.entries, &model);
  settings.baked = resolve_baked(opened.entries, model);
  settings.preprocess.device = place_preprocessing(opened);
  resolve_decoding(opened);
  if (!diagnoses) {
    require_fine_scores(settings.decode, *opened.source);
  }
  settings.tile = resolve_tiles(opened.entries, settings);
  settings.verdict = resolve_verdict(opened.entries, settings);
}

LoadedRecipe::LoadedRecipe(const Recipe& recipe, int most_streams)
    : OpenModel(open_model(recipe, most_streams)) {
  complete_settings(*this);
  if (settings.verdict.enabled && !settings.rejects.folder.empty()) {
    warn(
        "a Pipeline saves nothing in rejects.folder; an Engine, `foveal run` and `foveal serve` "
        "do");
  }
}

}  // namespace foveal
