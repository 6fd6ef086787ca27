#include "foveal/pipeline.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/executor_pool.h"
#include "backends/backend.h"
#include "core/cpus.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/threads.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "line/loaded_recipe.h"
#include "pipeline/executors/executor.h"
#include "pipeline/loaded_model.h"
#include "pipeline/loading/cuda_defaults.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/settings.h"
#include "pipeline/stages/stages.h"
#include "sinks/reject_keys.h"

namespace foveal {
namespace {

/// Each caller computes on its own thread, and they share the runtime's `run.threads` - 1 others.
int most_callers(const LoadedModel& loaded) {
  const RunOptions& run = loaded.resolved.run;
  const int stated = read_settings(loaded.entries).run.streams;
  const std::string device = loaded.model->device();
  if (device.find("cuda") != std::string::npos) {
    const std::vector stages = resolve_stages(loaded.entries, run);
    const bool has_graph =
        run.cuda.graph ||
        std::ranges::any_of(stages, [](const ModelStage& stage) { return stage.run.cuda.graph; });
    const int usual = has_graph ? 1 : kUsualCudaStreams;
    return stated > 0 ? stated : usual;
  }
  const Pinning pinning(loaded.resolved.pinned_cpus);
  const int busy_helpers = device == "cpu" ? run.threads - 1 : 0;
  return stated > 0 ? stated : std::max(thread_budget() - busy_helpers, 1);
}

}  // namespace

struct Pipeline::State {
  explicit State(const Recipe& recipe)
      : loaded(open_model(recipe, 1)),
        pool(loaded, most_callers(loaded)),
        description(loaded.describe(pool.borrow()->verified_batch_size())) {
    description.streams = most_callers(loaded);
  }

  std::vector<Result> run(const std::vector<FramePart>& parts) {
    std::vector<Result> results = run_in_batches(*pool.borrow(), parts, description.batch);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      loaded.add_verdict(parts[i], results[i]);
    }
    return results;
  }

  const LoadedRecipe loaded;
  ExecutorPool pool;
  Description description;
};

Pipeline::Pipeline(const Recipe& recipe) : state_(std::make_unique<State>(recipe)) {
  if (!read_reject_options(recipe.keys().main, description().has_verdicts).folder.empty()) {
    warn(
        "a Pipeline saves nothing in rejects.folder; an Engine, `foveal run` and `foveal serve` "
        "do");
  }
}

Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

Result Pipeline::run(const ImageView& frame) {
  return std::move(state_->run({with_depth(frame, description().reading.options)}).front());
}

Result Pipeline::run(const std::filesystem::path& image) {
  const Pinning pinning(description().cpus);
  Stopwatch stopwatch;
  Frame frame = read_for_model(image, description().reading);
  frame.read_ms = stopwatch.lap();
  return std::move(run_batch({&frame, 1}).front());
}

std::vector<Result> Pipeline::run(const ImageView& frame, std::span<const Box> boxes) {
  std::vector<FramePart> parts(boxes.size(), with_depth(frame, description().reading.options));
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    parts[i].box = boxes[i];
  }
  return state_->run(parts);
}

std::vector<Result> Pipeline::run_batch(std::span<const Frame> frames) {
  std::vector<FramePart> parts(frames.begin(), frames.end());
  for (FramePart& part : parts) {
    part.pixels = with_depth(part.pixels, description().reading.options);
  }
  std::vector<Result> results = state_->run(parts);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    results[i].ms.read = frames[i].read_ms;
  }
  return results;
}

const Description& Pipeline::description() const { return state_->description; }

}  // namespace foveal
