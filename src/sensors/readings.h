#pragma once

// How hard a box's devices work and how warm they are, as far as it tells.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::sensors {

/// In parts of one, bytes, degrees Celsius, watts, hertz, and a cooling device's steps.
enum class Quantity : std::uint8_t { load, memory, temperature, power, clock, cooling };

inline std::string_view name(Quantity quantity) {
  constexpr std::array kNames = {"load", "memory", "temperature", "power", "clock", "cooling"};
  return kNames.at(static_cast<std::size_t>(quantity));
}

struct Gauge {
  double value = 0;
  /// The most that it can be. For a temperature, where the box starts to protect itself.
  std::optional<double> limit;
};

struct Sensor {
  /// Such as "thermal" or "nvml".
  std::string source;
  /// Valid UTF-8, and no other sensor's of this source. It may hold any characters.
  std::string name;
  std::map<Quantity, Gauge> gauges;
  /// Why it holds a device below its full speed, such as "capped at 1200 of 2400 MHz". Or empty.
  std::string throttling;
};

/// Something that the box has, and that could not be read.
struct Gap {
  std::string source;
  std::string message;
};

struct Readings {
  std::vector<Sensor> sensors;
  std::vector<Gap> gaps;
};

}  // namespace foveal::sensors
