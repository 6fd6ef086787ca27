#include "bringup/check/check.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <mutex>
#include <ranges>

#include "bringup/check/reference.h"
#include "bringup/compare/verdict.h"
#include "bringup/profile/workload.h"
#include "bringup/recipe_files.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/warning_log.h"
#include "graph/model_format.h"
#include "io/decode_file.h"
#include "io/files.h"
#include "io/folders.h"
#include "io/raw.h"
#include "pipeline/executors/executor.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/seen.h"
#include "pipeline/preprocessing/tiling.h"
#include "results/fields/then.h"
#include "sources/source.h"

namespace foveal::check {
namespace {

using Status = Step::Status;

/// A step lists no more faults than this.
constexpr std::size_t kMostDetails = 8;
constexpr std::size_t kMostRerun = 32;
constexpr std::size_t kMostFrames = 32;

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

/// Headerless frames as PNG files with the pixels that the preprocessor sees, for the tools that
/// read images. A verdict may flip on any frame, so a recipe with rules gets them all.
std::vector<std::string> save_frames(const Options& options, const ReadOptions& reading,
                                     const std::filesystem::path& folder) {
  const std::size_t most = reading.is_judged ? SIZE_MAX : kMostFrames;
  const RawFormat format = RawFormat::parse(options.timing.raw);
  std::vector<std::string> files;
  // Standard input could not be read again for the timing.
  for (const std::filesystem::path path : list_images(options.inputs, {true})) {
    RawReader reader(path, format, reading.max_megapixels);
    for (std::optional<Image> frame; files.size() < most && (frame = reader.next());) {
      files.push_back(folder / fmt::format("{}-{}.png", path.stem().string(), files.size()));
      write_image(files.back(), seen_by_model(*frame, {.fit = Fit::none}));
    }
  }
  return files;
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

/// An escape that no limit allows for is a warning.
void add_line_scores(const eval::LineScores& line, const Options& options, Step& step) {
  for (const auto& [noun, rate, most] :
       {std::tuple("escapes", line.escapes, options.max_escapes),
        {"false rejects", line.false_rejects, options.max_false_rejects}}) {
    step.summary += fmt::format("; {}: {}{}", noun, describe(rate),
                                most ? ", and the most is " + percent(*most) : "");
  }
  if (line.escapes.count > 0 && !options.max_escapes && step.status != Status::fail) {
    step.status = Status::warn;
    step.details.emplace_back("Bad parts were judged OK. To fail on that, give --max-escapes.");
  }
}

class Checklist {
 public:
  Checklist(const Recipe& recipe, std::vector<std::string> images, const Options& options,
            const Progress& progress)
      : options_(options),
        progress_(progress),
        first_choice_(from_entries(recipe.keys().main)),
        images_(std::move(images)),
        report_{.title = options.title,
                .time = fmt::format("{:%F %R} UTC", std::chrono::system_clock::now()),
                .recipe = recipe} {
    if (report_.title.empty()) {
      report_.title = read_settings(recipe.keys().main).model.path.filename();
    }
  }

  Report run() {
    using Take = void (Checklist::*)(Step&);
    constexpr std::array kSteps = std::to_array<std::pair<std::string_view, Take>>({
        {"box", &Checklist::examine_box},
        {"model", &Checklist::load_model},
        {"placement", &Checklist::judge_placement},
        {"images", &Checklist::run_images},
        // Before the layers of two models have raised the process's peak memory.
        {"speed", &Checklist::time},
        {"answers", &Checklist::compare_answers},
        {"accuracy", &Checklist::evaluate},
    });
    const WarningLog warnings(/*quiet=*/false);
    for (const auto& [name, take] : kSteps) {
      Step& step =
          report_.steps.emplace_back(Step{name, Status::skipped, "an earlier step failed"});
      part_ = {[&](std::size_t done, std::size_t total) {
        constexpr std::size_t kEach = 10;
        progress_((report_.steps.size() - 1) * kEach +
                      std::min(done * kEach / std::max<std::size_t>(total, 1), kEach - 1),
                  kSteps.size() * kEach);
      }};
      part_(0, 1);
      if (!report_.error) {
        attempt(take, step);
      }
    }
    progress_(1, 1);
    std::ranges::stable_partition(report_.steps,
                                  [](const Step& step) { return step.name != "speed"; });
    report_.warnings = warnings.messages();
    return std::move(report_);
  }

 private:
  void attempt(void (Checklist::*take)(Step&), Step& step) {
    try {
      (this->*take)(step);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::bad_argument || error.code() == ErrorCode::bad_recipe) {
        throw;
      }
      step = {step.name, Status::fail, error.what()};
      if (!report_.seen) {
        report_.error = error;
      }
    }
  }

  /// What is broken beside this model's way is no reason to hold it back.
  void examine_box(Step& step) {
    const doctor::Report& box = report_.box = doctor::diagnose(options_.box);
    step.status = box.has_problem() ? Status::warn : Status::pass;
    const std::string& named = box.host.board.empty() ? box.host.cpu : box.host.board;
    step.summary = fmt::format("{}, {}", named.empty() ? box.host.architecture : named,
                               counted(box.host.thread_budget.value_or(1), "thread"));
    for (const doctor::Finding& finding : box.findings) {
      if (finding.severity == doctor::Finding::Severity::problem) {
        step.details.push_back(finding.message +
                               (finding.remedy.empty() ? "" : "; " + finding.remedy));
      }
    }
  }

  void load_model(Step& step) {
    engine_ = std::make_unique<EngineImpl>(
        first_choice_, static_cast<int>(std::min<std::size_t>(images_.size(), INT_MAX)),
        EngineMode::measurement);
    const LoadedRecipe& loaded = engine_->recipe();
    is_emulated_ = profile::has_emulated_device(loaded);
    step = {step.name, Status::pass,
            fmt::format("{} loads in {} on the {}", loaded.resolved.model.filename().string(),
                        loaded.model->backend(), loaded.model->device())};
    for (const DeviceStatus& device : status_of(loaded.later)) {
      if (device.fallback == 0) {
        step.status = device.fault.empty() ? step.status : Status::fail;
        step.details.push_back(device.fault.empty()
                                   ? fmt::format("then.{} loads in {} on the {}", device.then,
                                                 device.backend, device.device)
                                   : fmt::format("the first choice of then.{} does not load: {}",
                                                 device.then, device.fault));
      }
    }
  }

  void judge_placement(Step& step) {
    const inspect::Report& model = report_.model.emplace(inspect::inspect(first_choice_));
    if (!model.placement) {
      step.summary = model.backend + " does not tell where each operator runs";
      return;
    }
    const inspect::Placement& placement = *model.placement;
    const std::string operators = counted(placement.nodes.size(), "operator");
    step.status =
        placement.cuts.empty() || placement.accelerated() == 0 ? Status::pass : Status::warn;
    step.summary = placement.accelerated() == 0
                       ? fmt::format("all {} run on the CPU", operators)
                       : fmt::format("{} of {} run on the {}", placement.accelerated(), operators,
                                     model.device);
    for (const inspect::Report& stage : model.later_stages) {
      step.details.push_back(fmt::format("then {} runs in {} on the {}",
                                         stage.path.filename().string(), stage.backend,
                                         stage.device));
    }
    if (step.status == Status::warn) {
      for (const auto& [type, count] : inspect::count_operators(placement, placement.cuts)) {
        step.details.push_back(fmt::format("{} x {} on the CPU cut the graph", count, type));
      }
    }
  }

  void run_images(Step& step) {
    std::vector<std::string> sound;
    // Beyond the first, only their verdicts.
    std::vector<Result> results;
    MostHidden hidden;
    std::vector<Error> errors;
    std::size_t with_findings = 0;
    // Going first, it delivers what is left while these lists live.
    const std::unique_ptr<EngineImpl> engine = std::move(engine_);
    const Resolved& resolved = engine->recipe().resolved;
    for (const std::string& path : images_) {
      part_(&path - images_.data(), images_.size());
      const auto read = [&path](const ReadPlan& reading) { return read_for_model(path, reading); };
      Request request = stored_request({path}, read);
      if (!options_.baseline.empty()) {
        request.save = [&](const Frame& frame, Answer& answer) {
          const health::Look look = health::Gauge(resolved.preprocess.region).measure(frame.pixels);
          const std::scoped_lock lock(tally_mutex_);
          tally_.add(look, std::get<Result>(answer.outcome));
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
                          counted(images_.size(), "image"))};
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
    images_ = std::move(sound);
    if (!options_.baseline.empty()) {
      report_.baseline = tally_.baseline();
    }
    hidden.report_to(step, engine->description().has_verdicts);
    look_at(images_.front(), resolved);
    if (engine->description().batch > 1 || resolved.reduce > 1 ||
        (resolved.tile.enabled && resolved.run.batch > 1)) {
      judge_shortcuts(engine->recipe(), results, step);
    }
  }

  /// The comparison sees neither batches nor what reduced decoding changes, so that its limits can
  /// stay tight. These have the limits of `tune`.
  void judge_shortcuts(const LoadedRecipe& loaded, std::span<const Result> results,
                       Step& step) const {
    const compare::Limits limits = compare::limits_for(options_.limits, "unknown");
    const std::unique_ptr<Executor> executor = make_executor(loaded, {.batches_tiles = false});
    std::size_t differing = 0;
    std::size_t flips = 0;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Result alone = loaded.run_and_judge(
          *executor, Frame(read_image(images_[i], loaded.resolved.reading.options)));
      const compare::Agreement one =
          compare::agreement(i < kMostRerun ? alone : Result{.verdict = alone.verdict}, results[i],
                             loaded.resolved.decoding.reporting.threshold, limits.answers);
      differing += one.pass ? 0 : 1;
      flips += one.changes_verdict ? 1 : 0;
      if (!one.pass && step.details.size() < kMostDetails) {
        step.details.push_back(
            fmt::format("{}, with A decoded whole and run alone: {}", images_[i], one.difference));
      }
    }
    const std::size_t compared = std::min(results.size(), kMostRerun);
    if (flips > 0) {
      step.status = Status::fail;
      step.summary += fmt::format("; input.reduce or run.batch flips the verdict of {} of {}",
                                  flips, results.size());
    } else if (compared - differing < limits.min_agreeing * compared) {
      step.status = Status::fail;
      step.summary += fmt::format("; input.reduce or run.batch changes the answers of {} of {}",
                                  differing, compared);
    }
  }

  void look_at(const std::string& path, const Resolved& resolved) {
    const Frame frame = read_frame(path, resolved.reading);
    const PreprocessOptions options = for_first_tile(resolved, frame.full_size);
    Preprocessor preprocessor(options);
    const Tensor tensor = preprocessor.run(frame.pixels);
    const auto [low, high] = std::ranges::minmax(tensor.to_floats());
    report_.seen = {path,
                    resolved.reading.options,
                    options,
                    seen_by_model(frame.pixels, options),
                    at_full_size(preprocessor.geometry(frame.pixels.size()), frame.full_size),
                    tensor.dtype(),
                    tensor.shape(),
                    low,
                    high};
  }

  void compare_answers(Step& step) {
    std::optional other = choose_reference(options_, report_);
    if (!other) {
      step = {step.name,
              Status::warn,
              "not compared with anything",
              {"Give the model that this one was made from as --reference."}};
      return;
    }
    if (const std::optional reduce = first_choice_.get("input.reduce")) {
      other->first.set("input.reduce", *reduce, "the reference takes it too");
    }
    const compare::Report& answers = report_.answers.emplace(
        compare::compare(other->first, first_choice_, images_, options_.limits, part_));
    const auto agreeing = std::ranges::count_if(
        answers.images,
        [](const compare::ImageReport& image) { return !image.error && image.agreement.pass; });
    const bool is_clear = agreeing == std::ssize(answers.images) && answers.doubts.empty();
    const Status passed = is_clear ? Status::pass : Status::warn;
    step.status = answers.pass ? passed : Status::fail;
    step.summary = fmt::format("{} of {} agree with {}, at the limits for {}", agreeing,
                               counted(answers.images.size(), "image"), other->second,
                               answers.limits.precision);
    if (const auto flips = std::ranges::count_if(
            answers.images, [](const auto& image) { return image.agreement.changes_verdict; });
        flips > 0) {
      step.summary += fmt::format("; the verdict flips on {}", flips);
    }
    if (answers.first) {
      step.summary += "; the two part at " + answers.stages[*answers.first].title();
    } else if (answers.overall) {
      step.summary += fmt::format("; cosine {:.6f}", answers.overall->cosine);
    }
    for (const compare::Cause& cause : answers.causes) {
      step.summary += ": " + cause.finding;
      step.details.push_back(cause.cure);
    }
    step.details.insert(step.details.end(), answers.reasons.begin(), answers.reasons.end());
    step.details.insert(step.details.end(), answers.doubts.begin(), answers.doubts.end());
    for (const std::size_t i : answers.worst_images(answers.pass ? 3 : 0)) {
      if (const compare::ImageReport& image = answers.images[i]; !image.agreement.pass) {
        step.details.push_back(fmt::format("{}: {}", image.path, image.agreement.difference));
      }
    }
    if (!options_.reference && answers.a.precision != "f32") {
      step.details.push_back(fmt::format(
          "The reference is {} too. To see what that costs, give the float model as --reference.",
          answers.a.precision));
    }
  }

  void evaluate(Step& step) {
    if (options_.data.empty()) {
      step.summary = "no labelled --data was given";
      return;
    }
    eval::Options options{.max_escapes = options_.max_escapes,
                          .max_false_rejects = options_.max_false_rejects};
    if (options_.min_accuracy) {
      options.floors.push_back({"", *options_.min_accuracy});
    }
    const eval::Report& accuracy =
        report_.accuracy.emplace(eval::evaluate(first_choice_, options_.data, options, part_));
    const std::optional headline = accuracy.headline().value;
    step.summary = fmt::format("{} is {} on {}", accuracy.headline().title,
                               headline ? fmt::format("{:.3f}", *headline) : "not defined",
                               counted(accuracy.images, "image"));
    if (options_.min_accuracy) {
      step.summary += fmt::format(", and the least is {}", *options_.min_accuracy);
    } else if (!accuracy.line) {
      step.summary += "; no --min-accuracy was given";
    }
    for (const eval::Failure& failure : accuracy.failures | std::views::take(kMostDetails)) {
      step.details.emplace_back(with_source(failure.source, failure.error).what());
    }
    if (!accuracy.passes() || !accuracy.verdicts.empty()) {
      step.status = accuracy.passes() ? Status::pass : Status::fail;
    }
    if (accuracy.line) {
      add_line_scores(*accuracy.line, options_, step);
    }
  }

  void time(Step& step) {
    profile::Options timing = options_.timing;
    if (is_emulated_) {
      step.status = timing.budget || timing.rate > 0 ? Status::fail : Status::skipped;
      step.summary = "the NPU is emulated, so only the board can show its speed";
      return;
    }
    const std::vector<std::string>& inputs = timing.raw.empty() ? images_ : options_.inputs;
    timing.inputs = std::vector<Address>(inputs.begin(), inputs.end());
    const profile::Report& speed =
        report_.speed.emplace(profile::profile(first_choice_, timing, part_));
    step.summary = fmt::format("p99 is {:.1f} ms over {}", speed.latency.p99,
                               counted(speed.samples.size(), "frame"));
    step.summary += timing.rate > 0 ? fmt::format(" at {} a second", timing.rate) : "";
    if (timing.budget) {
      step.status = Status::pass;
      step.summary += fmt::format(", {} the budget of {} ms",
                                  speed.keeps_budget() ? "within" : "above", *timing.budget);
    } else {
      step.summary += "; no --budget was given";
    }
    if (!speed.passes()) {
      step.status = Status::fail;
      step.summary += speed.keeps_up() ? "" : "; it cannot keep up with that rate";
      step.details = speed.advice;
    }
  }

  const Options& options_;
  const Progress& progress_;
  /// For the step at hand.
  Progress part_;
  /// With no fallbacks, which would hide that it does not run here.
  Recipe first_choice_;
  /// After their step, those that ran.
  std::vector<std::string> images_;
  std::unique_ptr<EngineImpl> engine_;
  bool is_emulated_ = false;
  std::mutex tally_mutex_;
  health::BaselineTally tally_;
  Report report_;
};

}  // namespace

std::string_view name(Step::Status status) {
  constexpr std::array kNames{"pass", "warn", "fail", "skipped"};
  return kNames[static_cast<std::size_t>(status)];
}

std::vector<std::string> Report::reasons() const {
  std::vector<std::string> failed;
  for (const Step& step : steps) {
    if (step.status == Status::fail) {
      failed.push_back(fmt::format("{}: {}", step.name, step.summary));
    }
  }
  return failed;
}

Report check(const Recipe& recipe, const Options& options, const Progress& progress) {
  profile::validate(options.timing);
  compare::limits_for(options.limits, "f32");
  require(!options.min_accuracy || !options.data.empty(), "a least accuracy needs labelled --data");
  require((!options.max_escapes && !options.max_false_rejects) || !options.data.empty(),
          "a limit on escapes or false rejects needs labelled --data");
  const double least = options.min_accuracy.value_or(0);
  require(least >= 0 && least <= 1, "the least accuracy goes from 0 to 1, and is {}", least);
  if (const std::filesystem::path data = options.data; !data.empty()) {
    const std::filesystem::path trace = options.timing.trace;
    refuse_to_overwrite(trace, {data, data / trace.filename()});
  }
  if (!options.report.empty()) {
    require_output(options.report, ".html");
  }
  if (!options.baseline.empty()) {
    require_output(options.baseline, ".json");
    refuse_to_overwrite(options.baseline, {options.data, options.timing.trace});
    refuse_to_overwrite(options.baseline, files_of(recipe));
  }
  std::optional<ScratchFolder> scratch;
  std::vector<std::string> images =
      options.timing.raw.empty()
          ? list_images(options.inputs)
          : save_frames(options, recipe.read_options(), scratch.emplace().path());
  Report report = Checklist(recipe, std::move(images), options, progress).run();
  if (report.baseline && report.passes()) {
    if (constexpr std::size_t kEnough = 100; report.baseline->images < kEnough) {
      warn(
          fmt::format("a baseline from under {} images may not know all that is normal, and so "
                      "raise false alarms",
                      kEnough));
    }
    report.baseline->write(options.baseline);
    report.baseline_file = options.baseline;
  }
  if (!options.report.empty()) {
    write_file(options.report, bytes_of(to_html(report)));
    report.page = options.report;
  }
  return report;
}

}  // namespace foveal::check
