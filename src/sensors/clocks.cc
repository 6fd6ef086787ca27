// cpufreq and devfreq, as the kernel's Documentation/ABI describes them.

#include <algorithm>

#include "core/fail.h"
#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

std::optional<double> highest_of(const std::string& list, double unit) {
  std::optional<double> highest;
  for (const std::string& word : split(list, " ")) {
    highest = std::max(highest, number_in(word, unit));
  }
  return highest;
}

/// A low clock alone is no throttling, since governors lower it when there is little to do.
void set_clock(Sensor& sensor, std::optional<double> now, std::optional<double> allowed,
               std::optional<double> highest) {
  set_gauge(sensor, Quantity::clock, now, highest ? highest : allowed);
  if (allowed && highest && *allowed > 0 && *allowed < 0.99 * *highest) {
    sensor.throttling =
        fmt::format("capped at {:.0f} of {:.0f} MHz", *allowed / 1e6, *highest / 1e6);
  }
}

}  // namespace

void read_cpufreq(const Files& files) {
  constexpr double kKilohertz = 1e3;
  for (const std::string& policy : files.root.glob("/sys/devices/system/cpu/cpufreq/policy*")) {
    const Strings cpus = split(files.text(policy + "/related_cpus"), " ");
    // cpuinfo_max_freq may include a boost that scaling_max_freq never does.
    const std::optional listed =
        highest_of(files.text(policy + "/scaling_available_frequencies"), kKilohertz);
    set_clock(files.add(cpus.empty() ? file_name(policy) : "cpu " + join(cpus, ",")),
              files.number(policy + "/scaling_cur_freq", kKilohertz),
              files.number(policy + "/scaling_max_freq", kKilohertz),
              listed ? listed : files.number(policy + "/cpuinfo_max_freq", kKilohertz));
  }
}

void read_devfreq(const Files& files) {
  for (const std::string& folder : files.root.glob("/sys/class/devfreq/*")) {
    Sensor& sensor = files.add(file_name(folder));
    set_clock(sensor, files.number(folder + "/cur_freq"), files.number(folder + "/max_freq"),
              highest_of(files.text(folder + "/available_frequencies"), 1));
    // Rockchip's kernels add "37@800000000Hz". Their NPU's driver measures nothing for it, so that
    // it says 100 even at rest.
    if (files.root.link_name(folder + "/device/driver") != "RKNPU") {
      set_gauge(sensor, Quantity::load, files.number(folder + "/load", 0.01));
    }
  }
}

}  // namespace foveal::sensors
