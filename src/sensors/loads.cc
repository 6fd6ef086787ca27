// The load of the CPUs and of Rockchip's NPU, and the memory in use.

#include <algorithm>
#include <utility>

#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

/// Of all CPUs since the boot.
struct Ticks {
  double idle = 0;
  double all = 0;
};

Ticks read_ticks(const Sysroot& root) {
  // After "cpu": user, nice, system, idle, iowait, irq, softirq, steal. Guests count in the first.
  const std::string text = root.read("/proc/stat");
  const Strings words = split(text.substr(0, text.find('\n')), " ");
  Ticks ticks;
  for (std::size_t i = 1; i < std::min<std::size_t>(words.size(), 9); ++i) {
    const double count = number_in(words[i]).value_or(0);
    ticks.all += count;
    ticks.idle += i == 4 || i == 5 ? count : 0;
  }
  return ticks;
}

}  // namespace

Source system_source(const Sysroot& root) {
  // Intel's CPUs slow themselves down, and only count that they did.
  const std::string events = "/sys/devices/system/cpu/cpu*/thermal_throttle/*_throttle_count";
  return [root, events, counters = Counters(root, events),
          ticks = read_ticks(root)](Readings& into) mutable {
    const Files files{root, into};
    Sensor& cpu = files.add("cpu");
    const Ticks before = std::exchange(ticks, read_ticks(root));
    if (ticks.all > before.all) {
      const double idle = (ticks.idle - before.idle) / (ticks.all - before.all);
      set_gauge(cpu, Quantity::load, std::clamp(1 - idle, 0.0, 1.0));
    }
    for (const std::string& path : root.glob(events)) {
      if (counters.has_grown(root, path)) {
        cpu.throttling = "slowed itself down for heat";
      }
    }
    const std::string memory = root.read("/proc/meminfo");
    const std::optional total = number_in(field(memory, "MemTotal"), 1024);
    const std::optional available = number_in(field(memory, "MemAvailable"), 1024);
    if (total && available) {
      set_gauge(files.add("ram"), Quantity::memory, *total - *available, total);
    }
  };
}

/// "NPU load:  Core0: 52%, Core1:  0%, Core2:  0%,", or with one core "NPU load: 52%".
void read_rknpu(const Files& files) {
  const std::string in_debugfs = "/sys/kernel/debug/rknpu/load";
  std::string text = files.root.value("/proc/rknpu/load");
  text = text.empty() ? files.root.value(in_debugfs) : text;
  if (text.empty()) {
    // To others than root, a file in debugfs does not even seem to be there.
    if (files.root.exists("/sys/bus/platform/drivers/RKNPU")) {
      files.into.gaps.push_back(
          {.message = "reading " + in_debugfs + " needs root, and debugfs mounted"});
    }
    return;
  }
  int core = 0;
  for (const std::string& part : split(text, ",")) {
    if (const std::optional load = number_in(part.substr(part.rfind(':') + 1), 0.01)) {
      set_gauge(files.add("npu core " + std::to_string(core++)), Quantity::load, load);
    }
  }
  if (core == 0) {
    files.into.gaps.push_back({.message = "its load is in an unknown form: " + text});
  }
}

}  // namespace foveal::sensors
