#include "serve/served_model.h"

#include <array>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "core/errors.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/text.h"
#include "sinks/reject_saver.h"

namespace foveal::serve {
namespace {

constexpr Metric kFrames{"foveal_frames_total", "counter",
                         "Images and sets of tensors, by outcome: ok, or an error's code."};
constexpr Metric kVerdicts{"foveal_verdicts_total", "counter", "Results, by their verdict."};
constexpr Metric kParts{"foveal_parts_total", "counter",
                        "Tracked parts that have left, by verdict: OK, NG or none."};
constexpr Metric kLaterUp{"foveal_later_device_up", "gauge",
                          "1 while a later model's device is in service."};
constexpr Metric kCrops{"foveal_later_crops_total", "counter",
                        "Crops that a later model's device has run."};
constexpr Metric kStages{"foveal_stage_seconds", "histogram", "A frame's time in each stage."};
constexpr Metric kReloads{"foveal_reloads_total", "counter", "Reloads, by outcome: ok or failed."};
constexpr Metric kHealth{"foveal_health", "gauge", "1 for the present one of ok, degraded, down."};
constexpr Metric kWaiting{"foveal_queue_waiting", "gauge", "Frames in the queue."};
constexpr Metric kCapacity{"foveal_queue_capacity", "gauge", "The recipe's engine.queue."};
constexpr Metric kRunning{"foveal_frames_running", "gauge", "Frames on a device."};
constexpr Metric kDeviceUp{"foveal_device_up", "gauge", "1 while a device is in service."};
constexpr Metric kDeviceFrames{"foveal_device_frames_total", "counter",
                               "Results, by the fallback that gave them; 0 is the first choice."};
constexpr Metric kOutages{"foveal_device_outages_total", "counter",
                          "How often a device went out of service."};

constexpr Metric kPartLatency{"foveal_station_latency_seconds", "histogram",
                              "From a part's trigger to its verdict."};
constexpr Metric kRejects{"foveal_rejects_total", "counter", "Rejected frames: saved, or lost."};

/// A client that only shuts its sending side looks gone too, so a short wait is never cut off.
constexpr std::chrono::milliseconds kLookForClientEvery{500};

std::size_t bytes_held_by(const Outcome& outcome) {
  std::size_t bytes = 0;
  if (const auto* result = std::get_if<Result>(&outcome)) {
    for (const Column& column : columns(*result)) {
      const bool is_large = column.kind != Column::Kind::rows;
      bytes +=
          is_large ? column.numbers.view().element_count() * size_of(column.numbers.dtype()) : 0;
    }
  }
  return bytes;
}

void add_counts(const RejectsStatus& more, RejectsStatus& sum) {
  sum.saved += more.saved;
  sum.lost += more.lost;
}

/// What a request shares with its answers, which may outlive it.
struct Pending {
  void settle(std::size_t index, Answer answer) {
    const std::scoped_lock lock(mutex);
    const std::optional error =
        error_of([&] { lease.resize(lease.size() + bytes_held_by(answer.outcome)); });
    if (error) {
      answer.outcome = *error;
    }
    answers[index] = std::move(answer);
    ++settled;
    changed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Answer> answers;
  MemoryLease lease;
  std::size_t settled = 0;
};

}  // namespace

ServedModel::ServedModel(std::string name, std::function<Recipe()> load, Metrics& metrics,
                         std::function<void(std::string_view)> note)
    : name_(std::move(name)), load_(std::move(load)), metrics_(metrics) {
  const Recipe recipe = load_();
  const bool has_sources = !station::read_plan(recipe).sources.empty();
  engine_ = std::make_shared<Engine>(recipe, station::max_streams_for(recipe));
  if (has_sources) {
    const auto time_part = [this](const PartReport& report) {
      metrics_.observe(kPartLatency, {{"camera", report.answer.origin.camera}},
                       report.latency_ms / 1000);
    };
    station_ = std::make_unique<station::Station>(
        station::Deployment(recipe, engine_),
        station::Station::Hooks{[this](const Answer& answer) { count(answer); }, time_part,
                                std::move(note)});
  }
  // A rate misses the first event of a counter that was not there at 0.
  for (const char* outcome : {"ok", "failed"}) {
    metrics_.add(kReloads, {{"model", name_}, {"outcome", outcome}}, 0);
  }
}

std::shared_ptr<Engine> ServedModel::engine() const {
  const std::scoped_lock lock(mutex_);
  return engine_;
}

Answers ServedModel::run(Engine& engine, std::vector<Request> requests, const Head& head) {
  const auto pending = std::make_shared<Pending>();
  pending->answers.resize(requests.size());
  pending->lease = MemoryLease(head.budget);
  std::stop_source hang_up;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Origin origin = requests[i].origin;
    requests[i].options.cancel = hang_up.get_token();
    const auto settle = [pending, i](Answer answer) { pending->settle(i, std::move(answer)); };
    if (const std::optional error =
            error_of([&] { engine.submit(std::move(requests[i]), settle); })) {
      settle(refused(engine.description(), origin, *error));
    }
  }
  std::unique_lock lock(pending->mutex);
  while (!pending->changed.wait_for(lock, kLookForClientEvery,
                                    [&] { return pending->settled == requests.size(); })) {
    if (head.is_abandoned()) {
      hang_up.request_stop();
    }
  }
  for (const Answer& answer : pending->answers) {
    count(answer);
    const auto* result = std::get_if<Result>(&answer.outcome);
    if (!(result != nullptr ? result->parts : answer.late_parts).empty() && head.is_abandoned()) {
      const SourceEnd left{answer.origin.source,
                           result != nullptr ? result->parts : answer.late_parts};
      warn(fmt::format("{}: a client has hung up before these parts: {}", name_, to_json(left)));
    }
  }
  return {std::move(pending->answers), std::move(pending->lease)};
}

std::vector<SourceEnd> ServedModel::finish(Engine& engine,
                                           const std::optional<std::string>& camera) {
  std::vector endings = engine.finish(camera);
  for (const SourceEnd& ending : endings) {
    count(ending.parts);
  }
  return endings;
}

void ServedModel::retire(Engine& engine) {
  for (const SourceEnd& ending : finish(engine, {})) {
    if (!ending.parts.empty() || !ending.counts.empty()) {
      warn(fmt::format("{}: a source's tracks end here: {}", name_, to_json(ending)));
    }
  }
  engine.drain();
}

void ServedModel::count(std::span<const Part> parts) {
  for (const Part& part : parts) {
    const char* judged = part.verdict.value_or(Verdict()).ok ? "OK" : "NG";
    metrics_.add(kParts, {{"model", name_}, {"verdict", part.verdict ? judged : "none"}});
    const std::scoped_lock lock(mutex_);
    parts_.add({&part, 1});
  }
}

void ServedModel::count(const Answer& answer) {
  ++frames_;
  ok_ += answer.is_ok() ? 1 : 0;
  count(answer.late_parts);
  const Outcome& outcome = answer.outcome;
  if (const auto* error = std::get_if<Error>(&outcome)) {
    ++failed_;
    return metrics_.add(kFrames, {{"model", name_}, {"outcome", foveal::name(error->code())}});
  }
  const auto& result = std::get<Result>(outcome);
  count(result.parts);
  metrics_.add(kFrames, {{"model", name_}, {"outcome", "ok"}});
  metrics_.add(kDeviceFrames, {{"model", name_}, {"fallback", std::to_string(result.fallback)}});
  if (result.verdict) {
    metrics_.add(kVerdicts, {{"model", name_}, {"verdict", result.verdict->ok ? "OK" : "NG"}});
  }
  const auto observe = [&](std::string_view stage, double ms) {
    metrics_.observe(kStages, {{"model", name_}, {"stage", stage}}, ms / 1000);
  };
  observe("wait", result.ms.wait);
  observe("read", result.ms.read);
  observe("preprocess", result.ms.preprocess);
  if (result.ms.upload + result.ms.download > 0) {
    observe("upload", result.ms.upload);
    observe("download", result.ms.download);
  }
  observe("copy", result.ms.copy);
  observe("infer", result.ms.infer);
  observe("decode", result.ms.decode);
}

void ServedModel::reload() {
  const std::scoped_lock lock(reload_mutex_);
  replace_engine();
}

void ServedModel::reload_after(const std::function<bool()>& change,
                               const std::function<void()>& take_back) {
  const std::scoped_lock lock(reload_mutex_);
  const bool has_changed = change();
  if (const std::optional error = error_of([this] { replace_engine(); })) {
    if (has_changed) {
      take_back();
    }
    fail(error->code(), "nothing has changed, since the recipe cannot be reloaded: {}",
         error->what());
  }
}

void ServedModel::replace_engine() {
  std::shared_ptr<Engine> other;
  const std::optional error = error_of([&] {
    const Recipe recipe = load_();
    if (!station_ && !station::read_plan(recipe).sources.empty()) {
      fail(ErrorCode::bad_recipe, "only a restart can add a [[source]]");
    }
    other = std::make_shared<Engine>(recipe, station::max_streams_for(recipe));
    // A fallback must not hide that the new first choice does not load.
    if (other->status().device_health > engine()->status().device_health) {
      EngineStatus status = other->status();
      status.devices.insert(status.devices.end(), status.later.begin(), status.later.end());
      for (const DeviceStatus& device : status.devices) {
        if (!device.fault.empty()) {
          throw Error(ErrorCode::runtime_failed, device.fault);
        }
      }
    }
    if (station_) {
      station_->redeploy({recipe, other});
    }
  });
  if (!error) {
    const std::scoped_lock lock(mutex_);
    engine_.swap(other);
    retiring_ = other;
    for (std::size_t i = 0; const DeviceStatus& device : other->status().devices) {
      past_outages_.resize(std::max(past_outages_.size(), i + 1));
      past_outages_[i++] += device.outages;
    }
  }
  metrics_.add(kReloads, {{"model", name_}, {"outcome", error ? "failed" : "ok"}});
  if (error) {
    throw Error(*error);
  }
  // Unloading takes time, which no request should pay by being the last to let go.
  while (other.use_count() > 2) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  retire(*other);
  const std::scoped_lock lock(mutex_);
  add_counts(std::exchange(retiring_, nullptr)->status().rejects, past_rejects_);
}

void ServedModel::drain() {
  std::unique_lock lock(mutex_);
  const std::array engines{retiring_, engine_};
  lock.unlock();
  for (const std::shared_ptr<Engine>& engine : engines) {
    if (engine) {
      retire(*engine);
    }
  }
}

RejectsStatus ServedModel::rejects() const {
  const std::scoped_lock lock(mutex_);
  RejectsStatus sum = past_rejects_;
  add_counts(engine_->status().rejects, sum);
  add_counts(retiring_ ? retiring_->status().rejects : RejectsStatus(), sum);
  return sum;
}

std::string ServedModel::summary() const {
  std::string text = fmt::format("{}: {}", name_, counted(frames_, "frame"));
  if (const std::shared_ptr present = engine(); present->description().has_tracks) {
    const std::scoped_lock lock(mutex_);
    text += ", " + parts_.text(present->description().has_verdicts);
  } else if (present->description().has_verdicts) {
    text += fmt::format(", {} OK, {} NG", ok_.load(), frames_ - ok_);
  }
  text += failed_ > 0 ? fmt::format(", {} failed", failed_.load()) : "";
  return text + rejects_clause(rejects());
}

void ServedModel::report(Metrics& snapshot) const {
  const RejectsStatus all = rejects();
  snapshot.add(kRejects, {{"model", name_}, {"outcome", "saved"}}, all.saved);
  snapshot.add(kRejects, {{"model", name_}, {"outcome", "lost"}}, all.lost);
  const bool has_alarm = station_ && station_->status().has_alarm();
  const std::scoped_lock lock(mutex_);
  EngineStatus status = engine_->status();
  status.health = std::max(status.health, has_alarm ? Health::degraded : Health::ok);
  for (const Health health : {Health::ok, Health::degraded, Health::down}) {
    snapshot.add(kHealth, {{"model", name_}, {"state", foveal::name(health)}},
                 health == status.health ? 1 : 0);
  }
  snapshot.add(kWaiting, {{"model", name_}}, status.waiting);
  snapshot.add(kRunning, {{"model", name_}}, status.running);
  snapshot.add(kCapacity, {{"model", name_}}, engine_->queue().capacity);
  for (const DeviceStatus& device : status.later) {
    const std::string fallback = std::to_string(device.fallback);
    const Labels labels{{"model", name_}, {"then", device.then}, {"fallback", fallback}};
    snapshot.add(kLaterUp, labels, device.fault.empty() ? 1 : 0);
    snapshot.add(kCrops, labels, device.frames);
  }
  for (const DeviceStatus& device : status.devices) {
    const std::string fallback = std::to_string(device.fallback);
    snapshot.add(kDeviceUp,
                 {{"model", name_},
                  {"fallback", fallback},
                  {"backend", device.backend},
                  {"device", device.device}},
                 device.fault.empty() ? 1 : 0);
    const std::uint64_t past =
        device.fallback < std::ssize(past_outages_) ? past_outages_[device.fallback] : 0;
    snapshot.add(kOutages, {{"model", name_}, {"fallback", fallback}}, past + device.outages);
  }
}

}  // namespace foveal::serve
