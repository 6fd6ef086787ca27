#include "bringup/profile/profile.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "core/cpus.h"
#include "core/fail.h"
#include "io/bytes.h"
#include "io/files.h"
#include "pipeline/executors/executor.h"
#include "pipeline/stages/staged_model.h"
#include "sensors/monitor.h"

namespace foveal::profile {
namespace {

constexpr std::size_t kWarmUpFrames = 4;

Pace pace_of(const Options& options, double frame_ms) {
  if (options.frames > 0 || options.seconds) {
    return {static_cast<std::size_t>(std::max(options.frames, 1)), options.seconds.value_or(0),
            options.rate};
  }
  // With fewer than 100 frames, p99 is just the maximum.
  const double period = options.rate > 0 ? 1 / options.rate : frame_ms / 1e3;
  return {3, std::clamp(100 * period, 5.0, 20.0), options.rate};
}

std::vector<Stage> stages_of(const Samples& samples, bool on_device) {
  std::vector<std::pair<std::string_view, double Timings::*>> members{
      {"read", &Timings::read},
      {"preprocess", &Timings::preprocess},
      {"copy", &Timings::copy},
      {"infer", &Timings::infer},
      {"decode", &Timings::decode}};
  if (on_device) {
    members.insert(members.erase(members.begin() + 1), {{"upload", &Timings::upload},
                                                        {"kernel", &Timings::preprocess},
                                                        {"download", &Timings::download}});
  }
  std::vector<Stage> stages;
  double total = 0;
  for (const auto& [name, member] : members) {
    stages.push_back({name, distribution(samples, [stage = member](const Sample& one) {
                        return one.ms.*stage;
                      })});
    total += stages.back().ms.mean;
  }
  for (Stage& stage : stages) {
    stage.share = stage.ms.mean / total;
  }
  return stages;
}

/// For how long at least one stream ran the model.
double busy_ms(const std::vector<std::vector<Span>>& spans) {
  std::vector<Span> runs;
  for (const std::vector<Span>& stream : spans) {
    std::ranges::copy_if(stream, std::back_inserter(runs),
                         [](const Span& span) { return span.stage == "infer"; });
  }
  std::ranges::sort(runs, {}, &Span::begin);
  double total = 0;
  Clock::time_point reached;
  for (const Span& run : runs) {
    total += std::max(ms_between(std::max(run.begin, reached), run.end), 0.0);
    reached = std::max(reached, run.end);
  }
  return total;
}

/// getrusage's figure would include the memory of the process that started this one.
std::int64_t peak_bytes() {
  constexpr std::string_view kField = "VmHWM:";
  // The process's name in it need not be UTF-8.
  const std::string status(text_of(read_file("/proc/self/status", ErrorCode::bad_file)));
  const std::size_t at = status.find(kField);
  return at == std::string::npos ? 0 : std::stoll(status.substr(at + kField.size())) * 1024;
}

/// With the times since the last call, which were for so many frames.
std::vector<Part> take_parts(const Model& model, std::size_t frames) {
  std::vector<Part> parts;
  if (const auto* staged = dynamic_cast<const StagedModel*>(&model)) {
    for (const double ms : staged->take_times()) {
      const LoadedStage& stage = staged->stages()[parts.size()];
      parts.push_back({stage.model, stage.loaded->backend(), stage.loaded->device(), ms / frames});
    }
  }
  return parts;
}

/// The same for its later models. `earlier` has their crops until the last call.
std::vector<LaterTime> take_later(const LaterModels& models, std::size_t frames,
                                  std::vector<double>& earlier) {
  std::vector<LaterTime> times;
  earlier.resize(models.size());
  for (const auto& model : models) {
    const std::vector devices = status_of({model});
    const DeviceStatus& used = *std::ranges::max_element(devices, {}, [&](const DeviceStatus& one) {
      return std::pair(one.then == model->options().name, one.frames);
    });
    const auto crops = static_cast<double>(used.frames);
    times.push_back({used.then, used.backend, used.device,
                     (crops - std::exchange(earlier[times.size()], crops)) / frames,
                     model->take_ms() / frames});
  }
  return times;
}

/// Sensors and tools take CPU time and drivers' locks, so no frame beside them is timed.
sensors::Readings read_at_work(sensors::Monitor& monitor, EngineImpl& engine,
                               std::span<const Input> inputs, double rate) {
  monitor.ask();
  try {
    drive(engine, inputs, {.frames = SIZE_MAX, .rate = rate, .ends_by = [&](Clock::time_point due) {
                             return monitor.wait(due);
                           }});
  } catch (const Error& error) {
    warn(fmt::format("the readings may be of a box at rest: {}", error.what()));
    monitor.wait();
  }
  return monitor.latest();
}

void warn_of_throttling(const sensors::Readings& readings) {
  constexpr int kMostNamed = 3;
  std::string causes;
  int count = 0;
  for (const sensors::Sensor& sensor : readings.sensors) {
    if (!sensor.throttling.empty() && ++count <= kMostNamed) {
      causes += fmt::format("{}{}: {}", count > 1 ? "; " : "", sensor.name, sensor.throttling);
    }
  }
  if (count > 0) {
    warn(fmt::format("the box is throttled, so it can be faster than these times ({}{})", causes,
                     count > kMostNamed ? fmt::format("; and {} more", count - kMostNamed) : ""));
  }
}

/// Returns the recipe as it ran, without its model.
LoadedModel measure(Recipe recipe, std::span<const Input> inputs, const Progress& progress,
                    Report& report) {
  const int max_streams = read_settings(recipe.keys().main).run.streams > 0 ? INT_MAX : 1;
  std::vector<std::vector<Span>> recorded;
  Stopwatch stopwatch;
  EngineImpl engine(recipe.set("run.warmup", "0"), max_streams, EngineMode::measurement);
  report.load_ms = stopwatch.lap();
  require_real_devices(engine.recipe());
  const Resolved& resolved = engine.recipe().resolved;
  report.backend = engine.recipe().model->backend();
  report.device = engine.recipe().model->device();
  report.preprocess_device = name(resolved.preprocess.device);
  report.threads = resolved.run.threads;
  report.streams = resolved.run.streams;
  report.batch = static_cast<int>(engine.description().batch);

  report.first_run_ms = drive(engine, inputs, {}).front().latency_ms();
  sensors::Monitor monitor;
  const Samples warm = drive(engine, inputs, {kWarmUpFrames * report.streams * report.batch});
  report.tight_infer_ms = distribution(warm, [](const Sample& one) { return one.ms.infer; }).p50;

  take_parts(*engine.recipe().model, warm.size());
  std::vector<double> crops;
  take_later(engine.recipe().later, warm.size(), crops);
  engine.scheduler().trace(recorded);
  Pace pace = pace_of(report.options, warm.wall_ms() / warm.size());
  pace.stop = report.options.video.stop;
  const Samples& samples = report.samples = drive(engine, inputs, pace, progress);
  report.was_stopped = pace.is_stopped();
  if (samples.empty()) {
    fail(ErrorCode::dropped, "it was stopped before any frame was timed");
  }
  report.peak_bytes = peak_bytes();
  report.parts = take_parts(*engine.recipe().model, samples.size());
  report.later = take_later(engine.recipe().later, samples.size(), crops);
  const std::vector<std::vector<Span>> spans = recorded;
  if (!report.was_stopped) {
    report.readings = read_at_work(monitor, engine, inputs, report.options.rate);
  }
  report.stages = stages_of(samples, resolved.preprocess.device != Device());
  report.wait =
      distribution(samples, [](const Sample& one) { return ms_between(one.due, one.begin); });
  report.latency = distribution(samples, &Sample::latency_ms);
  const double wall_ms = samples.wall_ms();
  for (const Stage& stage : report.stages) {
    report.accounted += stage.ms.mean * samples.size() / (wall_ms * report.streams);
  }
  report.model_idle = 1 - busy_ms(spans) / wall_ms;
  if (!report.options.trace.empty()) {
    write_file(report.options.trace, bytes_of(to_trace(samples, inputs, spans)));
  }
  return {.entries = engine.recipe().entries, .resolved = resolved};
}

/// `nodes` ran over so many frames. With `by_name`, those that have none are left out.
std::vector<OperatorTime> tally(std::span<const PlacedNode> nodes, int frames, bool by_name) {
  std::map<std::array<std::string, 3>, OperatorTime> groups;
  double total = 0;
  for (const PlacedNode& node : nodes) {
    const double ms = node.microseconds.value_or(0) / 1e3 / frames;
    total += ms;
    if (node.microseconds && (!by_name || !node.name.empty())) {
      const OperatorTime fresh{by_name ? node.name : "", node.type, node.provider};
      OperatorTime& group =
          groups.try_emplace({fresh.name, fresh.type, fresh.provider}, fresh).first->second;
      group.count += 1.0 / frames;
      group.ms += ms;
    }
  }
  std::vector<OperatorTime> times;
  for (auto& [key, group] : groups) {
    group.share = total > 0 ? group.ms / total : 0;
    times.push_back(std::move(group));
  }
  std::ranges::sort(times, std::greater(), &OperatorTime::ms);
  return times;
}

/// Timing slows a runtime down, so the model is loaded again for it.
void time_operators(const LoadedModel& measured, const Input& input, Report& report) {
  Resolved resolved = measured.resolved;
  resolved.run.time_operators = true;
  resolved.run.threads = resolved.run.threads / resolved.run.streams;
  resolved.run.streams = 1;
  const Pinning pinning(resolved.pinned_cpus);
  const LoadedModel loaded{.model = load_stages(measured.entries, resolved.run),
                           .resolved = resolved};
  const std::unique_ptr<Executor> executor = make_executor(loaded);
  const Frame frame = input.read(resolved.reading);
  const int frames = std::clamp<double>(500 / report.tight_infer_ms, 1, 10);
  for (int i = 0; i <= frames; ++i) {
    executor->run_one(frame);
  }
  std::vector<PlacedNode> nodes = executor->operator_times();
  // The first run is slower.
  nodes.erase(nodes.begin(), nodes.begin() + std::ssize(nodes) / (frames + 1));
  const bool from_placement = nodes.empty();
  nodes = from_placement ? loaded.model->placement() : nodes;
  report.types = tally(nodes, from_placement ? 1 : frames, false);
  report.operators = tally(nodes, from_placement ? 1 : frames, true);
}

}  // namespace

std::optional<double> Report::deadline_ms() const {
  return options.budget || options.rate == 0 ? options.budget : 1e3 / options.rate;
}

std::size_t Report::late() const {
  const double deadline = deadline_ms().value_or(INFINITY);
  return std::ranges::count_if(samples,
                               [=](const Sample& one) { return one.latency_ms() > deadline; });
}

void validate(const Options& options) {
  require(options.rate == 0 || (options.rate >= 0.01 && options.rate <= 1e6),
          "the rate must be from 0.01 to 1000000 frames a second, not {}", options.rate);
  const double budget = options.budget.value_or(1);
  require(budget > 0 && std::isfinite(budget), "the budget must be above 0 ms, not {}", budget);
  const double seconds = options.seconds.value_or(1);
  require(seconds > 0 && seconds <= 1e6, "the seconds must be above 0 and at most 1000000, not {}",
          seconds);
  require(options.frames >= 0, "the frames cannot be {}", options.frames);
  if (!options.trace.empty()) {
    require_output(options.trace, ".json");
  }
}

Report profile(const Recipe& recipe, const Options& options, const Progress& progress) {
  validate(options);
  refuse_to_overwrite(options.trace, {read_settings(recipe.keys().main).model.labels_file});
  const std::vector<Input> inputs =
      open_with_videos(options.inputs, options.raw, recipe.read_options(), options.video);
  Report report{options, std::ranges::any_of(inputs, &Input::is_video),
                inputs.front().await != nullptr};
  require(!report.is_live || options.rate == 0,
          "a live source sets its own pace; leave the rate out");
  const LoadedModel measured = measure(recipe, inputs, progress, report);
  try {
    if (!report.was_stopped && !measured.resolved.model.empty()) {
      time_operators(measured, inputs.front(), report);
    }
  } catch (const Error& error) {
    warn(fmt::format("the operators could not be timed: {}", error.what()));
  }
  warn_of_throttling(report.readings);
  advise(report, measured.resolved);
  return report;
}

}  // namespace foveal::profile
