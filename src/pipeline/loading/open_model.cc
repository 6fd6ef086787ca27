#include "pipeline/loading/open_model.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/threads.h"
#include "pipeline/loading/cuda_defaults.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/loading/input_range.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/loading/threads.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/settings.h"
#include "pipeline/stages/stages.h"
#include "tasks/metadata.h"

namespace foveal {

OpenModel open_entries(Entries entries, int max_streams, const ModelLoader& load,
                       const std::vector<std::filesystem::path>& other_models) {
  const Settings settings = read_settings(entries);
  if (settings.model.path.empty()) {
    fail_for_no_model();
  }
  require_device(settings.preprocess.device);
  Cpus pinned_cpus = cpus_to_pin(settings);
  // The threads that a runtime starts inherit it.
  const Pinning pinning(pinned_cpus);
  RunOptions run = settings.run;
  run.threads = resolve_threads(run.threads);
  if (run.streams > run.threads && max_streams > run.threads) {
    warn_once(fmt::format("streams {} {}", run.streams, run.threads),
              fmt::format("run.streams is cut from {} to {}, since each needs one of run.threads",
                          run.streams, run.threads));
  }
  run.streams = std::min({run.streams > 0 ? run.streams : run.threads, run.threads, max_streams});
  run.input_range = [entries, batch = run.batch](const ModelInfo& model) {
    Entries implied = entries;
    add_ultralytics_defaults(model, implied);
    try {
      return input_range(implied, model, batch);
    } catch (const Error&) {
      // Resolving the preprocessing reports it, to a caller that needs it.
      return std::optional<ShapeRange>();
    }
  };
  std::unique_ptr<Model> model = load_with_cuda_defaults(entries, run, load);
  auto source =
      std::make_unique<ModelSource>(model->info(), model_files(entries).back(), other_models);
  add_ultralytics_defaults(source->info(), entries);
  add_anomalib_defaults(source->info(), [&] { return source->graph(); }, entries);
  if (source->format() == ModelFormat::tflite) {
    add_tflite_defaults(source->info(), entries);
  }
  return {std::move(entries), std::move(run), std::move(pinned_cpus), std::move(model),
          std::move(source)};
}

OpenModel open_model(const Recipe& recipe, int max_streams, bool record_placement) {
  const auto load = [&](const std::filesystem::path& path, RunOptions run) {
    run.record_placement = record_placement;
    return load_model(path, run);
  };
  for (int fallback = 0;; ++fallback) {
    try {
      OpenModel opened =
          open_entries(entries_of(recipe, fallback), max_streams, load, models_of(recipe));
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

}  // namespace foveal
