#include "bringup/tune/tune.h"

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <iterator>
#include <utility>

#include "bringup/compare/verdict.h"
#include "bringup/settled_recipe.h"
#include "bringup/tune/choices.h"
#include "bringup/tune/int8_copy.h"
#include "core/fail.h"
#include "core/warning_log.h"
#include "io/files.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/stages/stages.h"
#include "recipe/stages.h"

namespace foveal::tune {
namespace {

using profile::Input;
using profile::Samples;

constexpr std::size_t kMostChecked = 32;
constexpr std::size_t kMostTimed = 8;
/// A smaller gain is noise, or is not worth a key.
constexpr double kLeastGain = 1.03;
constexpr int kRounds = 3;
constexpr int kLastRounds = 5;
/// The share of the time that the search may take.
constexpr double kSearchShare = 0.8;
/// That which making an int8 copy may take.
constexpr double kInt8Share = 0.3;
constexpr double kPythonsStart = 5;

std::vector<Input> spread(const std::vector<Input>& all, std::size_t most) {
  std::vector<Input> some(std::min(most, all.size()));
  for (std::size_t i = 0; i < some.size(); ++i) {
    some[i] = all[i * all.size() / some.size()];
  }
  return some;
}

/// The extra of the Python package that a choice needs, if any.
std::string_view extra_for(const Keys& choice) {
  for (const std::string_view backend : {"openvino", "litert"}) {
    if (choice == Keys{{"run.backend", in_quotes(backend)}}) {
      return backend;
    }
  }
  return has_key(choice, "model.path") ? "quantize" : "";
}

class Search {
 public:
  Search(const Recipe& recipe, const Options& options, const Progress& progress)
      : options_(options),
        progress_(progress),
        limits_(compare::limits_for(options.limits, "unknown")),
        first_choice_(Recipe::Keys{recipe.keys().main}),
        inputs_(profile::open_inputs(options.inputs, options.raw, recipe.read_options())),
        checked_(spread(inputs_, kMostChecked)),
        timed_(spread(checked_, kMostTimed)) {
    show_progress();
    best_ = load({});
    profile::require_real_devices(best_->recipe());
    given_reduction_ = best_->recipe().resolved.reduce;
    expected_ = answers(*best_);
    if (best_->description().has_verdicts && inputs_.size() > checked_.size()) {
      verdicts_ = all_verdicts(*best_);
    }
    if (std::ranges::none_of(expected_, [&](const Result& result) {
          return agreement(result, result).tells_something();
        })) {
      warn("nothing is found clearly in these images, so they prove little about the answers");
    }
  }

  Report run() {
    report_ = {.goal = options_.goal, .images = checked_.size()};
    Situation now{best_.get(), options_.goal, best_->recipe().resolved.run.threads, jpeg_sizes()};
    search(model_dimensions(), now);
    try_int8();
    search(schedule_dimensions(), now);
    confirm();
    if (!report_.keys.empty()) {
      std::ranges::for_each(best_warnings_, warn);
    }
    if (has_key(report_.keys, "model.path")) {
      const std::filesystem::path kept =
          std::filesystem::absolute(int8_->keep_beside(options_.output));
      report_.keys = merged(report_.keys, {{"model.path", in_quotes(kept.string())}});
    }
    progress_(1, 1);
    return report_;
  }

 private:
  void search(std::span<const ListChoices> dimensions, Situation& now) {
    for (const ListChoices list : dimensions) {
      now.engine = best_.get();
      // Each replaces the others of its list.
      const Keys before = report_.keys;
      for (const Keys& choice : list(now)) {
        attempt(choice, [&](Trial& trial) { judge(merged(before, choice), trial); });
      }
    }
  }

  /// On the CPU, where ONNX's int8 is at home.
  void try_int8() {
    const LoadedRecipe& best = best_->recipe();
    if (options_.python.empty() || options_.output.empty() || !options_.raw.empty() ||
        best.model->device() != "cpu" || count_stages(best.entries) > 1 ||
        best.resolved.baked.frame ||
        detect_model_format(best.resolved.model) != ModelFormat::onnx) {
      return;
    }
    const Keys::value_type shown{"model.path", in_quotes("an int8 copy")};
    const auto judge_copy = [&](const Keys& keys, Trial& trial) {
      trial.reason = int8_->fault();
      judge(merged(keys, {{"model.path", in_quotes(int8_->file().string())}}), trial);
    };
    Keys unreduced = report_.keys;
    std::erase_if(unreduced, [](const auto& key) { return key.first == "input.reduce"; });
    const double longest = longest_trial_;
    attempt({shown}, [&](Trial& trial) {
      make_int8(unreduced);
      judge_copy(report_.keys, trial);
    });
    // No later trial takes as long.
    longest_trial_ = longest;
    // Both change the answers a little, and where only one of them fits, int8 may gain more.
    if (report_.trials.back().verdict == Trial::Verdict::rejected && int8_->fault().empty() &&
        unreduced != report_.keys) {
      attempt({shown, {"input.reduce", std::to_string(given_reduction_)}},
              [&](Trial& trial) { judge_copy(unreduced, trial); });
    }
  }

  void make_int8(const Keys& keys) {
    require(inputs_.size() >= kFewestForInt8, "int8 needs {} images or more", kFewestForInt8);
    // Nothing would tell whether the images show all that the caller looks for in them.
    require(!has_field(best_->recipe().resolved.decoding.fields, "outputs"),
            "int8 is not tried for raw outputs; use `foveal quantize`");
    const double left = options_.seconds - elapsed();
    Int8Order order{.recipe = with_keys(first_choice_, keys),
                    .python = options_.python,
                    .seconds = std::min(kInt8Share * options_.seconds, left / 2),
                    .most_seconds = left + kPythonsStart};
    std::ranges::transform(spread(inputs_, 3 * kMostChecked), std::back_inserter(order.images),
                           &Input::name);
    int8_ = std::make_unique<Int8Copy>(order);
    settled_ = with_settled_keys(first_choice_);
  }

  [[nodiscard]] double elapsed() const { return ms_between(start_, Clock::now()) / 1e3; }

  void show_progress() const {
    constexpr std::size_t kSteps = 100;
    progress_(std::min(elapsed() / options_.seconds, 0.99) * kSteps, kSteps);
  }

  [[nodiscard]] std::vector<Size> jpeg_sizes() const {
    std::vector<Size> sizes;
    const auto note = [&](Size size) {
      sizes.push_back(size);
      return 8;
    };
    for (const Input& input : options_.raw.empty() ? timed_ : std::vector<Input>()) {
      read_frame(input.name, {best_->description().reading.options, note});
    }
    return sizes;
  }

  [[nodiscard]] std::unique_ptr<EngineImpl> load(const Keys& keys) const {
    return std::make_unique<EngineImpl>(
        with_keys(has_key(keys, "model.path") ? settled_ : first_choice_, keys),
        options_.goal == Goal::latency ? 1 : INT_MAX, EngineMode::measurement);
  }

  std::vector<Result> answers(EngineImpl& engine) const {
    std::vector<Result> results;
    profile::drive(engine, checked_, {checked_.size()}, {}, &results);
    return results;
  }

  std::vector<bool> all_verdicts(EngineImpl& engine) const {
    std::vector<bool> verdicts;
    // A few at a time, since a result may hold a mask of the frame's size.
    while (verdicts.size() < inputs_.size()) {
      const std::size_t count = std::min(kMostChecked, inputs_.size() - verdicts.size());
      std::vector<Result> results;
      profile::drive(engine, std::span(inputs_).subspan(verdicts.size(), count), {count}, {},
                     &results);
      for (const Result& result : results) {
        verdicts.push_back(result.verdict && result.verdict->ok);
      }
    }
    return verdicts;
  }

  /// The first of all the inputs whose verdict flips, or nothing.
  std::string first_flip(EngineImpl& engine) const {
    if (verdicts_.empty()) {
      return "";
    }
    const std::vector<bool> verdicts = all_verdicts(engine);
    const std::size_t i = std::ranges::mismatch(verdicts, verdicts_).in1 - verdicts.begin();
    return i == verdicts.size() ? ""
                                : fmt::format("{}: the verdict flips to {}", inputs_[i].name,
                                              verdicts[i] ? "OK" : "NG");
  }

  [[nodiscard]] compare::Agreement agreement(const Result& expected, const Result& result) const {
    return compare::agreement(
        expected, result, best_->recipe().resolved.decoding.reporting.threshold, limits_.answers);
  }

  /// Notes the loss, and how the first image differs if too few agree or a verdict changes.
  void compare_answers(EngineImpl& engine, Trial& trial) const {
    const std::vector<Result> results = answers(engine);
    compare::Loss loss;
    std::string first;
    std::string flip;
    std::size_t agreeing = 0;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const compare::Agreement one = agreement(expected_[i], results[i]);
      loss += one.loss;
      agreeing += one.pass ? 1 : 0;
      if (std::string& fault = one.changes_verdict ? flip : first; !one.pass && fault.empty()) {
        fault = fmt::format("{}: {}", checked_[i].name, one.difference);
      }
    }
    trial.loss = loss.mean();
    if (!flip.empty() || agreeing < limits_.min_agreeing * results.size()) {
      trial.reason = flip.empty() ? first : flip;
    }
  }

  /// Adds a turn to `all`, and returns the milliseconds that the goal counts.
  double cost(EngineImpl& engine, double seconds, Samples& all, double& wall_ms) const {
    // Enough that the idle streams at the end hardly count.
    const std::size_t streams = engine.recipe().resolved.run.streams;
    const std::size_t frames =
        streams * engine.description().batch > 1 ? 4 * streams * engine.description().batch : 2;
    const Samples turn = profile::drive(engine, timed_, {frames, seconds, 0, true});
    all.insert(all.end(), turn.begin(), turn.end());
    wall_ms += turn.wall_ms();
    show_progress();
    return options_.goal == Goal::latency ? distribution(turn, &profile::Sample::latency_ms).mean
                                          : turn.wall_ms() / turn.size();
  }

  struct Race {
    /// The median over the rounds, of the second beside the first.
    double speedup = 0;
    std::array<Speed, 2> speeds;
  };

  /// In turns, so that a drift in the machine's speed falls on both. It stops early for a second
  /// that is slower than `hopeless`.
  [[nodiscard]] Race race(const std::array<EngineImpl*, 2>& engines, int rounds, double seconds,
                          double hopeless) const {
    std::array<Samples, 2> samples;
    std::array<double, 2> wall_ms{};
    std::vector<double> ratios;
    while (std::ssize(ratios) < rounds && (ratios.empty() || ratios.front() > hopeless)) {
      std::array<double, 2> costs{};
      for (const std::size_t i : {ratios.size() % 2, 1 - ratios.size() % 2}) {
        costs[i] = cost(*engines[i], seconds, samples[i], wall_ms[i]);
      }
      ratios.push_back(costs[0] / costs[1]);
    }
    std::ranges::sort(ratios);
    Race race{ratios[ratios.size() / 2]};
    for (std::size_t i = 0; i < 2; ++i) {
      race.speeds[i] = {engines[i]->recipe().resolved.run.streams,
                        1e3 * samples[i].size() / wall_ms[i],
                        distribution(samples[i], &profile::Sample::latency_ms)};
    }
    return race;
  }

  /// A trial that has a reason already is rejected, but is still measured.
  void judge(const Keys& keys, Trial& trial) {
    constexpr double kHopeless = 0.8;
    const WarningLog warnings(/*quiet=*/true);
    std::unique_ptr<EngineImpl> candidate = load(keys);
    profile::require_real_devices(candidate->recipe());
    trial.verdict = Trial::Verdict::rejected;
    if (has_key(trial.keys, "run.batch") &&
        std::cmp_not_equal(candidate->description().batch,
                           candidate->recipe().resolved.run.batch)) {
      trial.reason = warnings.messages().back();
      return;
    }
    compare_answers(*candidate, trial);
    // Fewer pixels may hide a defect, which the user should learn however the race goes.
    const bool is_reduced = has_key(trial.keys, "input.reduce");
    if (trial.reason.empty() && is_reduced) {
      trial.reason = first_flip(*candidate);
    }
    // One round shows what the user would gain by allowing more.
    const double speedup = race({best_.get(), candidate.get()}, trial.reason.empty() ? kRounds : 1,
                                options_.seconds / 120, kHopeless)
                               .speedup;
    trial.speedup = speedup;
    // Of the others, only a winner is worth running on every input.
    if (trial.reason.empty() && !is_reduced && speedup >= kLeastGain) {
      trial.reason = first_flip(*candidate);
    }
    if (!trial.reason.empty()) {
      return;
    }
    trial.verdict = speedup >= kLeastGain ? Trial::Verdict::faster : Trial::Verdict::no_faster;
    if (speedup >= kLeastGain) {
      best_ = std::move(candidate);
      best_warnings_ = warnings.messages();
      report_.keys = keys;
    }
  }

  void attempt(const Keys& choice, const std::function<void(Trial&)>& work) {
    Trial& trial = report_.trials.emplace_back(Trial{choice});
    const double begun = elapsed();
    if (begun + longest_trial_ > kSearchShare * options_.seconds) {
      return;
    }
    try {
      work(trial);
    } catch (const Error& error) {
      trial = {.keys = choice, .verdict = Trial::Verdict::unavailable, .reason = error.what()};
      if (const std::string_view extra = extra_for(choice);
          error.code() == ErrorCode::runtime_missing && !extra.empty()) {
        report_.extras.emplace_back(extra);
      }
    }
    longest_trial_ = std::max(longest_trial_, elapsed() - begun);
  }

  /// The best of many trials was partly lucky, so its figure comes from new measurements.
  void confirm() {
    const WarningLog repeats(/*quiet=*/true);
    const std::unique_ptr<EngineImpl> given = load({});
    answers(*given);
    const double seconds = options_.seconds * (1 - kSearchShare) / (4 * kLastRounds);
    const Race last = race({given.get(), best_.get()}, kLastRounds, seconds, 0);
    if (last.speedup <= 1) {
      report_.keys.clear();
    }
    report_.given = last.speeds[0];
    report_.tuned = last.speeds[report_.keys.empty() ? 0 : 1];
    report_.speedup = report_.keys.empty() ? 1 : last.speedup;
  }

  const Options& options_;
  const Progress& progress_;
  compare::Limits limits_;
  Clock::time_point start_ = Clock::now();
  /// With no fallbacks, which would stand in for a candidate that does not load.
  Recipe first_choice_;
  /// The same for the int8 copy, whose graph no longer shows how its outputs are read.
  Recipe settled_;
  std::unique_ptr<Int8Copy> int8_;
  std::vector<Input> inputs_;
  std::vector<Input> checked_;
  std::vector<Input> timed_;
  std::unique_ptr<EngineImpl> best_;
  std::vector<std::string> best_warnings_;
  std::vector<Result> expected_;
  /// Whether each of `inputs_` is OK as the recipe was given, if `expected_` does not tell them
  /// all.
  std::vector<bool> verdicts_;
  int given_reduction_ = 1;
  double longest_trial_ = 0;
  Report report_;
};

}  // namespace

Goal goal_named(std::string_view word) {
  require(word == "latency" || word == "throughput",
          "the goal must be latency or throughput, not '{}'", word);
  return word == "latency" ? Goal::latency : Goal::throughput;
}

std::string_view name(Goal goal) { return goal == Goal::latency ? "latency" : "throughput"; }

std::string_view name(Trial::Verdict verdict) {
  constexpr std::array kNames{"faster", "no-faster", "rejected", "unavailable", "no-time"};
  return kNames[static_cast<std::size_t>(verdict)];
}

Report tune(const Recipe& recipe, const Options& options, const Progress& progress) {
  require(options.seconds > 0 && options.seconds <= 1e6,
          "the seconds must be above 0 and at most 1000000, not {}", options.seconds);
  if (!options.output.empty()) {
    require_output(options.output, ".toml");
  }
  if (!recipe.get("model.path")) {
    fail_for_no_model();
  }
  Report report = Search(recipe, options, progress).run();
  // It was measured with so many, and `run` and `profile` differ in their default.
  report.recipe =
      tuned_recipe(has_key(report.keys, "model.path") ? with_settled_keys(recipe) : recipe,
                   merged(report.keys, {{"run.streams", std::to_string(report.tuned.streams)}}));
  report.output = options.output;
  if (!options.output.empty()) {
    report.recipe.save(options.output);
  }
  return report;
}

}  // namespace foveal::tune
