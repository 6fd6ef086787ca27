#include "foveal/pipeline.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "core/cpus.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/threads.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "line/follower.h"
#include "line/loaded_recipe.h"
#include "pipeline/executors/executor.h"
#include "pipeline/executors/executor_pool.h"
#include "pipeline/loaded_model.h"
#include "pipeline/loading/cuda_defaults.h"
#include "pipeline/loading/no_model.h"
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

OpenModel open_first(const Recipe& recipe) {
  std::optional opened = open_without_model(recipe.keys().main, 1);
  return opened ? *std::move(opened) : open_model(recipe, 1);
}

std::vector<Part> parts_in(std::vector<EndedPart> ended) {
  std::vector<Part> parts(ended.size());
  std::ranges::transform(ended, parts.begin(), &EndedPart::part);
  return parts;
}

}  // namespace

struct Pipeline::State {
  explicit State(const Recipe& recipe)
      : loaded(open_first(recipe)),
        pool(loaded, most_callers(loaded)),
        description(loaded.describe(pool.borrow()->verified_batch_size())) {
    description.streams = most_callers(loaded);
  }

  /// `origins` has one for each part, or none.
  std::vector<Result> run(const std::vector<FramePart>& parts,
                          std::span<const Origin> origins = {}) {
    std::vector<Result> results;
    or_lose(parts.size(), origins,
            [&] { results = run_in_batches(*pool.borrow(), parts, description.batch); });
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::optional views = loaded.add_verdict(parts[i], results[i]);
      if (loaded.tracks) {
        const Origin origin = origins.empty() ? Origin() : origins[i];
        const std::scoped_lock lock(mutex);
        results[i].parts =
            parts_in(follower_of(origin).follow(origin, results[i], std::move(views)));
      }
    }
    return results;
  }

  /// If the work fails, so many frames are lost to the parts in view.
  void or_lose(std::size_t frames, std::span<const Origin> origins,
               const std::function<void()>& work) {
    try {
      work();
    } catch (const Error&) {
      const std::scoped_lock lock(mutex);
      for (std::size_t i = 0; loaded.tracks && i < frames; ++i) {
        const Origin origin = origins.empty() ? Origin() : origins[i];
        follower_of(origin).lose(origin);
      }
      throw;
    }
  }

  Follower& follower_of(const Origin& origin) {
    require(followers.size() < kMostSources || followers.contains(origin.source),
            "{} sources are being tracked, which is the most; finish those that have ended",
            kMostSources);
    return followers.try_emplace(origin.source, loaded.tracks).first->second;
  }

  const LoadedRecipe loaded;
  ExecutorPool pool;
  Description description;
  std::mutex mutex;
  /// By source.
  std::map<std::string, Follower> followers;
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
  ImageView pixels;
  state_->or_lose(1, {}, [&] { pixels = with_depth(frame, description().reading.options); });
  return std::move(state_->run({pixels}).front());
}

Result Pipeline::run(const VideoFrame& frame) {
  const Frame whole(frame.pixels);
  return std::move(run_batch({&whole, 1}, {&frame.origin, 1}).front());
}

Result Pipeline::run(const std::filesystem::path& image) {
  const Pinning pinning(description().cpus);
  Stopwatch stopwatch;
  Frame frame;
  state_->or_lose(1, {}, [&] { frame = read_for_model(image, description().reading); });
  frame.read_ms = stopwatch.lap();
  return std::move(run_batch({&frame, 1}).front());
}

std::vector<Result> Pipeline::run(const ImageView& frame, std::span<const Box> boxes) {
  require(!description().has_tracks,
          "a recipe with [track] takes whole frames, and no boxes in them");
  std::vector<FramePart> parts(boxes.size(), with_depth(frame, description().reading.options));
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    parts[i].box = boxes[i];
  }
  return state_->run(parts);
}

std::vector<Result> Pipeline::run_batch(std::span<const Frame> frames,
                                        std::span<const Origin> origins) {
  require(origins.empty() || origins.size() == frames.size(), "there are {} frames and {} origins",
          frames.size(), origins.size());
  std::vector<FramePart> parts(frames.begin(), frames.end());
  state_->or_lose(parts.size(), origins, [&] {
    for (FramePart& part : parts) {
      part.pixels = with_depth(part.pixels, description().reading.options);
    }
  });
  std::vector<Result> results = state_->run(parts, origins);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    results[i].ms.read = frames[i].read_ms;
  }
  return results;
}

std::vector<SourceEnd> Pipeline::finish(const std::optional<std::string>& source) {
  std::vector<SourceEnd> endings;
  const std::scoped_lock lock(state_->mutex);
  for (auto next = state_->followers.begin(); next != state_->followers.end();) {
    if (auto& [name, follower] = *next; source.value_or(name) == name) {
      endings.emplace_back(follower.ending()).parts = parts_in(follower.finish());
      next = state_->followers.erase(next);
    } else {
      ++next;
    }
  }
  return endings;
}

const Description& Pipeline::description() const { return state_->description; }

}  // namespace foveal
