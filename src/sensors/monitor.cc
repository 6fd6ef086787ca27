#include "sensors/monitor.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "core/fail.h"
#include "io/unicode.h"
#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

constexpr double kFreshMs = 1e3;
/// Longer than the usual time between two scrapes.
constexpr double kStaleMs = 120e3;

/// Leaves out the sensors that told nothing, and numbers those that share a name.
void tidy(Readings& readings, const std::string& source) {
  std::erase_if(readings.sensors,
                [](const Sensor& one) { return one.gauges.empty() && one.throttling.empty(); });
  Strings taken;
  for (Sensor& sensor : readings.sensors) {
    const std::string given = mend_utf8(sensor.name);
    sensor.source = source;
    sensor.name = given;
    for (int count = 2; contains(taken, sensor.name); ++count) {
      sensor.name = fmt::format("{} #{}", given, count);
    }
    taken.push_back(sensor.name);
  }
  for (Gap& gap : readings.gaps) {
    gap.source = source;
  }
}

}  // namespace

struct Monitor::Inquiry {
  std::string name;
  Source source;

  std::mutex mutex;
  std::condition_variable finished;
  bool is_open = false;
  Clock::time_point asked;
  std::optional<Clock::time_point> answered;
  Readings answer;

  [[nodiscard]] bool has_answered_within(double ms) const {
    return answered && ms_between(*answered, Clock::now()) < ms;
  }

  void run() {
    Readings fresh;
    try {
      source(fresh);
    } catch (const std::exception& error) {
      fresh.gaps.push_back({.message = error.what()});
    }
    tidy(fresh, name);
    const std::scoped_lock lock(mutex);
    answer = std::move(fresh);
    answered = Clock::now();
    is_open = false;
    finished.notify_all();
  }
};

Monitor::Monitor(const Options& options) : patience_ms_(options.patience_ms) {
  const char* moved = std::getenv("FOVEAL_SENSOR_ROOT");
  const Sysroot root(options.root.empty() && moved != nullptr ? moved : options.root);
  const auto add = [this](const char* name, Source source) {
    Inquiry& inquiry = *inquiries_.emplace_back(std::make_shared<Inquiry>());
    inquiry.name = name;
    inquiry.source = std::move(source);
  };
  const auto add_files = [&](const char* name, void (*reader)(const Files&)) {
    add(name, [root, reader](Readings& into) { reader({root, into}); });
  };
  add("system", system_source(root));
  add_files("cpufreq", read_cpufreq);
  add_files("devfreq", read_devfreq);
  add_files("rknpu", read_rknpu);
  add_files("thermal", read_thermal_zones);
  add("cooling", cooling_source(root));
  add_files("hwmon", read_hwmon);
  if (options.loads_nvml) {
    add("nvml", nvml_source());
  }
  if (options.runs_tools) {
    add("npu-smi", read_npu_smi);
  }
}

void Monitor::ask() {
  for (const auto& inquiry : inquiries_) {
    const std::scoped_lock lock(inquiry->mutex);
    if (!inquiry->is_open && !inquiry->has_answered_within(kFreshMs)) {
      std::thread([inquiry] { inquiry->run(); }).detach();
      inquiry->is_open = true;
      inquiry->asked = Clock::now();
    }
  }
}

bool Monitor::wait(Clock::time_point end) {
  return std::ranges::all_of(inquiries_, [&](const auto& inquiry) {
    std::unique_lock lock(inquiry->mutex);
    const Clock::time_point overdue = after(inquiry->asked, patience_ms_);
    return inquiry->finished.wait_until(lock, std::min(end, overdue), [&] {
      return !inquiry->is_open;
    }) || overdue <= end;
  });
}

Readings Monitor::latest() const {
  Readings all;
  for (const auto& inquiry : inquiries_) {
    const std::scoped_lock lock(inquiry->mutex);
    const double waited_ms = inquiry->is_open ? ms_between(inquiry->asked, Clock::now()) : 0;
    if (inquiry->has_answered_within(kStaleMs) && waited_ms < 1e3 * kToolSeconds) {
      std::ranges::copy(inquiry->answer.sensors, std::back_inserter(all.sensors));
      std::ranges::copy(inquiry->answer.gaps, std::back_inserter(all.gaps));
    } else if (inquiry->is_open) {
      all.gaps.push_back({inquiry->name, fmt::format("no answer after {:.1f} s", waited_ms / 1e3)});
    }
  }
  return all;
}

}  // namespace foveal::sensors
