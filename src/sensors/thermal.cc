// Thermal zones and cooling devices, as the kernel's Documentation/ABI describes them.

#include <algorithm>

#include "core/fail.h"
#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

constexpr double kMillidegree = 1e-3;

/// Those of its trip points that fit `type`, and with `is_bound` have a cooling device.
std::optional<double> lowest_trip(const Files& files, const std::string& zone,
                                  std::string_view type, bool is_bound) {
  Strings bound;
  for (const std::string& path : files.root.glob(zone + "/cdev*_trip_point")) {
    bound.push_back(fmt::format("{}/trip_point_{}_", zone, files.text(path)));
  }
  std::optional<double> lowest;
  for (const std::string& path : files.root.glob(zone + "/trip_point_*_type")) {
    const std::string stem = path.substr(0, path.rfind("type"));
    const double degrees = files.number(stem + "temp", kMillidegree).value_or(0);
    // One that is not in use is 0, or below absolute zero.
    if (degrees > 0 && files.text(path) == type && (!is_bound || contains(bound, stem))) {
      lowest = std::min(degrees, lowest.value_or(degrees));
    }
  }
  return lowest;
}

/// The others are fans, backlights and the like.
bool slows_a_processor(const std::string& type) {
  return std::ranges::any_of(
      std::array{"*cpufreq*", "*devfreq*", "*idle*", "Processor", "intel_powerclamp", "*.gpu"},
      [&](const char* pattern) { return matches(pattern, type); });
}

std::string type_of(const Files& files, const std::string& folder) {
  const std::string type = files.text(folder + "/type");
  return type.empty() ? file_name(folder) : type;
}

}  // namespace

void read_thermal_zones(const Files& files) {
  for (const std::string& zone : files.root.glob("/sys/class/thermal/thermal_zone*")) {
    const std::optional degrees = files.number(zone + "/temp", kMillidegree);
    if (!degrees || *degrees < -273) {
      continue;
    }
    // A passive trip point with no cooling device only makes the governor look more often.
    const std::optional slows = lowest_trip(files, zone, "passive", /*is_bound=*/true);
    std::optional limit = slows;
    for (const char* type : {"passive", "hot", "critical"}) {
      limit = limit ? limit : lowest_trip(files, zone, type, /*is_bound=*/false);
    }
    Sensor& sensor = files.add(type_of(files, zone));
    set_gauge(sensor, Quantity::temperature, degrees, limit);
    if (slows && *degrees >= *slows) {
      sensor.throttling =
          fmt::format("at {:.0f} C, and slows down from {:.0f} C", *degrees, *slows);
    }
  }
}

Source cooling_source(const Sysroot& root) {
  const std::string pattern = "/sys/class/thermal/cooling_device*";
  const std::string changes = "/stats/total_trans";
  return [=, counters = Counters(root, pattern + changes)](Readings& into) mutable {
    const Files files{root, into};
    for (const std::string& device : root.glob(pattern)) {
      const std::optional state = files.number(device + "/cur_state");
      const std::optional last = files.number(device + "/max_state");
      const bool has_changed = counters.has_grown(root, device + changes);
      if (!state) {
        continue;
      }
      Sensor& sensor = files.add(type_of(files, device));
      // intel_powerclamp is at -1 when it is off.
      set_gauge(sensor, Quantity::cooling, std::max(*state, 0.0), last);
      if (slows_a_processor(sensor.name) && (*state > 0 || has_changed)) {
        sensor.throttling =
            *state > 0 ? "held back for heat" : "was held back for heat for a while";
      }
    }
  };
}

}  // namespace foveal::sensors
