#include "bringup/check/check.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ranges>

#include "bringup/check/images.h"
#include "bringup/check/reference.h"
#include "bringup/compare/verdict.h"
#include "bringup/profile/workload.h"
#include "bringup/recipe_files.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/warning_log.h"
#include "graph/model_format.h"
#include "io/files.h"
#include "io/folders.h"
#include "io/raw.h"
#include "pipeline/preprocessing/seen.h"

namespace foveal::check {
namespace {

using Status = Step::Status;

constexpr std::size_t kMostFrames = 32;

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
        {"images", &Checklist::try_images},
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

  void try_images(Step& step) {
    run_images(std::move(engine_), images_, options_, part_, step, report_);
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
