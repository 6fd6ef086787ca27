#pragma once

// Where readings come from. What a box does not have adds nothing; what it has and will not tell is
// a gap.

#include <functional>

#include "core/shared_library.h"
#include "sensors/readings.h"
#include "sensors/sysroot.h"

namespace foveal::sensors {

/// Adds its sensors. It may block or throw, and is never called twice at once.
using Source = std::function<void(Readings&)>;

/// After so long a tool is ended, and any source counts as hung.
inline constexpr double kToolSeconds = 8;

/// The decimal number that `text` starts with, times `unit`.
std::optional<double> number_in(std::string_view text, double unit = 1);

/// Does nothing without a value. A limit of 0 is none.
void set_gauge(Sensor& sensor, Quantity quantity, std::optional<double> value,
               std::optional<double> limit = {});

/// The kernel's files of one value each.
struct Files {
  const Sysroot& root;
  Readings& into;

  /// Empty if it is absent or its driver has no value now. One that is closed to us leaves a gap.
  [[nodiscard]] std::string text(const std::string& path) const;
  [[nodiscard]] std::optional<double> number(const std::string& path, double unit = 1) const {
    return number_in(text(path), unit);
  }
  /// The reference is valid until the next call.
  [[nodiscard]] Sensor& add(std::string name) const {
    return into.sensors.emplace_back(Sensor{.name = std::move(name)});
  }
};

/// Event counts of the kernel's, which show what came and went between two readings.
class Counters {
 public:
  /// Notes those that fit the pattern.
  Counters(const Sysroot& root, const std::string& pattern);

  /// Since the last call, or since it was noted.
  bool has_grown(const Sysroot& root, const std::string& path);

 private:
  std::map<std::string, double> counts_;
};

/// These two compare with their last call, or at first with when they were made.
Source system_source(const Sysroot& root);
Source cooling_source(const Sysroot& root);

void read_cpufreq(const Files& files);
void read_devfreq(const Files& files);
void read_rknpu(const Files& files);
void read_thermal_zones(const Files& files);
void read_hwmon(const Files& files);

const LibrarySpec& nvml_spec();
/// Loads the library at its first call.
Source nvml_source();

void read_npu_smi(Readings& into);

}  // namespace foveal::sensors
