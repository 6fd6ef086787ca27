#include "bringup/check/images.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>

#include "bringup/compare/verdict.h"
#include "core/errors.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/decode_file.h"
#include "pipeline/executors/executor.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/seen.h"
#include "pipeline/preprocessing/tiling.h"
#include "results/fields/then.h"
#include "sources/source.h"

namespace foveal::check {
namespace {

using Status = Step::Status;

constexpr std::size_t kMostRerun = 32;

/// A crop that could not be run fails its image.
Outcome with_later_errors(Outcome outcome) {
  std::optional<Error> failure;
  if (const auto* result = std::get_if<Result>(&outcome)) {
    for_each_later(*result, [&](const Later& later) {
      if (later.error) {
        failure =
            Error(later.error->code(), fmt::format("in {}: {}", later.name, later.error->what()));
      }
    });
  }
  return failure ? Outcome(*failure) : std::move(outcome);
}

bool found_something(const Result& result) {
  return std::ranges::any_of(columns(result), &Column::rows);
}

/// The result of which the model saw the least.
struct MostHidden {
  void consider(const std::string& image, const Result& result, Rect region) {
    const Size all = region == Rect{} ? result.size : region.size();
    if (const std::optional<Box>& seen = result.seen) {
      const double hidden = 1 - static_cast<double>(seen->x2 - seen->x1) * (seen->y2 - seen->y1) /
                                    all.width / all.height;
      if (hidden > share) {
        share = hidden;
        words = fmt::format("Of {} it sees only {}.", image, describe_seen(*seen, result.size));
      }
    }
  }

  /// A classifier is trained on its crop, but a verdict speaks for the whole part.
  void report_to(Step& step, bool judges) const {
    if (share == 0) {
      return;
    }
    step.summary +=
        fmt::format("; the model does not see up to {:.0f} % of an image", std::ceil(100 * share));
    step.details.push_back(words);
    if (judges) {
      step.status = step.status == Status::pass ? Status::warn : step.status;
      step.details.emplace_back(
          "A defect outside that is not judged. Frame the part within it, or train with a stretch "
          "or a letterbox.");
    }
  }

  double share = 0;
  std::string words;
};

/// The comparison sees neither batches nor what reduced decoding changes, so that its limits can
/// stay tight. These have the limits of `tune`.
void judge_shortcuts(const LoadedRecipe& loaded, std::span<const std::string> images,
                     std::span<const Result> results, const Options& options, Step& step) {
  const compare::Limits limits = compare::limits_for(options.limits, "unknown");
  const std::unique_ptr<Executor> executor = make_executor(loaded, {.batches_tiles = false});
  std::size_t differing = 0;
  std::size_t flips = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Result alone = loaded.run_and_judge(
        *executor, Frame(read_image(images[i], loaded.resolved.reading.options)));
    const compare::Agreement one =
        compare::agreement(i < kMostRerun ? alone : Result{.verdict = alone.verdict}, results[i],
                           loaded.resolved.decoding.reporting.threshold, limits.answers);
    differing += one.pass ? 0 : 1;
    flips += one.changes_verdict ? 1 : 0;
    if (!one.pass && step.details.size() < kMostDetails) {
      step.details.push_back(
          fmt::format("{}, with A decoded whole and run alone: {}", images[i], one.difference));
    }
  }
  const std::size_t compared = std::min(results.size(), kMostRerun);
  if (flips > 0) {
    step.status = Status::fail;
    step.summary += fmt::format("; input.reduce or run.batch flips the verdict of {} of {}", flips,
                                results.size());
  } else if (compared - differing < limits.min_agreeing * compared) {
    step.status = Status::fail;
    step.summary += fmt::format("; input.reduce or run.batch changes the answers of {} of {}",
                                differing, compared);
  }
}

Seen look_at(const std::string& path, const Resolved& resolved) {
  const Frame frame = read_frame(path, resolved.reading);
  const PreprocessOptions options = for_first_tile(resolved, frame.full_size);
  Preprocessor preprocessor(options);
  const Tensor tensor = preprocessor.run(frame.pixels);
  const auto [low, high] = std::ranges::minmax(tensor.to_floats());
  return {path,
          resolved.reading.options,
          options,
          seen_by_model(frame.pixels, options),
          at_full_size(preprocessor.geometry(frame.pixels.size()), frame.full_size),
          tensor.dtype(),
          tensor.shape(),
          low,
          high};
}

}  // namespace

void run_images(std::unique_ptr<EngineImpl> loaded, std::vector<std::string>& images,
                const Options& options, const Progress& progress, Step& step, Report& report) {
  std::vector<std::string> sound;
  // Beyond the first, only their verdicts.
  std::vector<Result> results;
  MostHidden hidden;
  std::vector<Error> errors;
  std::size_t with_findings = 0;
  std::mutex tally_mutex;
  health::BaselineTally tally;
  // Going first, it delivers what is left while these lists live.
  const std::unique_ptr<EngineImpl> engine = std::move(loaded);
  const Resolved& resolved = engine->recipe().resolved;
  for (const std::string& path : images) {
    progress(&path - images.data(), images.size());
    const auto read = [&path](const ReadPlan& reading) { return read_for_model(path, reading); };
    Request request = stored_request({path}, read);
    if (!options.baseline.empty()) {
      request.save = [&](const Frame& frame, Answer& answer) {
        const health::Look look = health::Gauge(resolved.preprocess.region).measure(frame.pixels);
        const std::scoped_lock lock(tally_mutex);
        tally.add(look, std::get<Result>(answer.outcome));
      };
    }
    engine->submit(std::move(request), [&, &image = path](const Answer& answer) {
      const Outcome outcome = with_later_errors(answer.outcome);
      if (const auto* result = std::get_if<Result>(&outcome)) {
        sound.push_back(image);
        if (results.size() < kMostRerun) {
          results.push_back(*result);
        } else if (result->verdict) {
          results.push_back({.verdict = result->verdict});
        }
        hidden.consider(image, *result, resolved.preprocess.region);
        with_findings += found_something(*result) ? 1 : 0;
      } else {
        errors.push_back(with_source(image, std::get<Error>(outcome)));
      }
    });
  }
  engine->drain();
  if (sound.empty()) {
    throw Error(errors.front());
  }
  step = {step.name, Status::pass, counted(sound.size(), "image") + " ran"};
  if (!errors.empty()) {
    step = {step.name, Status::fail,
            fmt::format("{} of {} could not be read or run", errors.size(),
                        counted(images.size(), "image"))};
    for (const Error& error : errors | std::views::take(kMostDetails)) {
      step.details.emplace_back(error.what());
    }
  } else if (with_findings == 0) {
    step = {step.name,
            Status::warn,
            step.summary + ", and it found nothing in any",
            {"Two runs that find nothing agree. Add images with objects, and look at what the "
             "model saw."}};
  }
  images = std::move(sound);
  if (!options.baseline.empty()) {
    report.baseline = tally.baseline();
  }
  hidden.report_to(step, engine->description().has_verdicts);
  report.seen = look_at(images.front(), resolved);
  if (engine->description().batch > 1 || resolved.reduce > 1 ||
      (resolved.tile.enabled && resolved.run.batch > 1)) {
    judge_shortcuts(engine->recipe(), images, results, options, step);
  }
}

}  // namespace foveal::check
