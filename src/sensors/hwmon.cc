// hwmon, as the kernel's Documentation/hwmon/sysfs-interface describes it.

#include <algorithm>

#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

/// One chip's folder, whose channels are files such as temp1_input and temp1_label.
struct Chip {
  const Files& files;
  std::string folder;
  std::string name;

  /// Such as "/sys/class/hwmon/hwmon0/temp1".
  [[nodiscard]] Strings channels(const std::string& kind) const {
    Strings found;
    for (const char* ending : {"*_input", "*_average"}) {
      for (const std::string& path : files.root.glob(folder + "/" + kind + ending)) {
        add_once(found, path.substr(0, path.rfind('_')));
      }
    }
    return found;
  }

  [[nodiscard]] std::optional<double> either(const std::string& first, const std::string& second,
                                             double unit) const {
    const std::optional value = files.number(first, unit);
    return value ? value : files.number(second, unit);
  }

  void add(const std::string& channel, Quantity quantity, std::optional<double> value,
           std::optional<double> limit = {}) const {
    const std::string label = files.text(channel + "_label");
    set_gauge(files.add(name + " " + (label.empty() ? file_name(channel) : label)), quantity, value,
              limit);
  }

  void read() const {
    // NVMe drives give 65261.85 for a limit that they do not have.
    constexpr double kHighestDegrees = 1000;
    for (const std::string& channel : channels("temp")) {
      const std::optional limit = either(channel + "_max", channel + "_crit", 1e-3);
      add(channel, Quantity::temperature, files.number(channel + "_input", 1e-3),
          limit < kHighestDegrees ? limit : std::nullopt);
    }
    for (const std::string& channel : channels("power")) {
      add(channel, Quantity::power, either(channel + "_input", channel + "_average", 1e-6),
          files.number(channel + "_cap", 1e-6));
    }
    for (const std::string& channel : channels("freq")) {
      add(channel, Quantity::clock, files.number(channel + "_input"));
    }
    // A Jetson's monitor gives each of its three rails in millivolts and milliamperes.
    for (int rail = 1; name == "ina3221" && rail <= 3; ++rail) {
      const std::string voltage = folder + "/in" + std::to_string(rail);
      const std::optional millivolts = files.number(voltage + "_input");
      const std::optional current =
          files.number(folder + "/curr" + std::to_string(rail) + "_input");
      if (millivolts && current) {
        add(voltage, Quantity::power, *millivolts * *current / 1e6);
      }
    }
  }
};

}  // namespace

void read_hwmon(const Files& files) {
  // The kernel shows thermal zones here once more, with underscores for their dashes.
  Strings zones;
  for (const std::string& path : files.root.glob("/sys/class/thermal/thermal_zone*/type")) {
    std::ranges::replace(zones.emplace_back(files.root.value(path)), '-', '_');
  }
  for (const std::string& folder : files.root.glob("/sys/class/hwmon/hwmon*")) {
    const std::string name = files.text(folder + "/name");
    if (!contains(zones, name)) {
      Chip{files, folder, name.empty() ? file_name(folder) : name}.read();
    }
  }
}

}  // namespace foveal::sensors
