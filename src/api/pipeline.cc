#include "foveal/pipeline.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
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

void add_parts(std::vector<EndedPart> ended, std::vector<Part>& parts) {
  for (EndedPart& one : ended) {
    parts.push_back(std::move(one.part));
  }
}

}  // namespace

struct Pipeline::State {
  struct Source {
    Follower follower;
    /// They have left, in a call that failed.
    std::vector<Part> untold;
  };

  explicit State(const Recipe& recipe)
      : loaded(open_first(recipe)),
        pool(loaded, most_callers(loaded)),
        description(loaded.describe(pool.borrow()->verified_batch_size())) {
    description.streams = most_callers(loaded);
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory.
  ~State() {
    for (const SourceEnd& ending : finish({})) {
      if (std::ranges::any_of(ending.parts,
                              [](const Part& part) { return part.verdict.has_value(); })) {
        warn("a pipeline has ended with parts in view, which `finish` would have given: " +
             to_json(ending));
      }
    }
  }

  /// `origins` has one for each part, or none.
  std::vector<Result> run(const std::vector<FramePart>& parts,
                          std::span<const Origin> origins = {}) {
    std::vector<Result> results;
    std::vector<std::optional<FrameViews>> views;
    or_lose(parts.size(), origins, [&] {
      results = run_in_batches(*pool.borrow(), parts, description.batch);
      for (std::size_t i = 0; i < parts.size(); ++i) {
        views.push_back(loaded.add_verdict(parts[i], results[i]));
      }
    });
    if (loaded.tracks) {
      follow(results, views, origins);
    }
    return results;
  }

  void follow(std::span<Result> results, std::span<std::optional<FrameViews>> views,
              std::span<const Origin> origins) {
    const std::scoped_lock lock(mutex);
    const auto origin_of = [&](std::size_t i) { return origins.empty() ? Origin() : origins[i]; };
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Origin origin = origin_of(i);
      if (const std::optional error = error_of([&] {
            Source& source = source_of(origin);
            add_parts(source.follower.follow(origin, results[i], std::move(views[i])),
                      source.untold);
            results[i].parts = std::exchange(source.untold, {});
          })) {
        // The call gives no result, so the parts of its earlier frames wait for the next.
        for (std::size_t done = 0; done < i; ++done) {
          std::ranges::move(results[done].parts,
                            std::back_inserter(source_of(origin_of(done)).untold));
        }
        for (; i < results.size(); ++i) {
          source_of(origin_of(i)).follower.lose(origin_of(i));
        }
        throw Error(*error);
      }
    }
  }

  std::vector<SourceEnd> finish(const std::optional<std::string>& chosen) {
    std::vector<SourceEnd> endings;
    const std::scoped_lock lock(mutex);
    for (auto next = sources.begin(); next != sources.end();) {
      if (auto& [name, source] = *next; chosen.value_or(name) == name) {
        add_parts(source.follower.finish(), source.untold);
        endings.emplace_back(source.follower.ending()).parts = std::move(source.untold);
        next = sources.erase(next);
      } else {
        ++next;
      }
    }
    return endings;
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
        source_of(origin).follower.lose(origin);
      }
      throw;
    }
  }

  Source& source_of(const Origin& origin) {
    auto found = sources.find(origin.source);
    if (found == sources.end()) {
      require(sources.size() < kMostSources,
              "{} sources are being tracked, which is the most; finish those that have ended",
              kMostSources);
      found = sources.emplace(origin.source, Source{Follower(loaded.tracks)}).first;
    }
    return found->second;
  }

  const LoadedRecipe loaded;
  ExecutorPool pool;
  Description description;
  std::mutex mutex;
  std::map<std::string, Source> sources;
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
  return state_->finish(source);
}

const Description& Pipeline::description() const { return state_->description; }

}  // namespace foveal
