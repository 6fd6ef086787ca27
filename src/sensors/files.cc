#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "sensors/sources.h"

namespace foveal::sensors {

std::optional<double> number_in(std::string_view text, double unit) {
  const std::string number(trim(text));
  // Whole and fraction apart, since an older libstdc++ has no from_chars for a double.
  std::int64_t whole = 0;
  const char* const end = number.data() + number.size();
  const auto [rest, error] = std::from_chars(number.data(), end, whole);
  if (error != std::errc()) {
    return std::nullopt;
  }
  std::uint64_t digits = 0;
  double fraction = 0;
  if (rest != end && *rest == '.') {
    const char* last = std::from_chars(rest + 1, end, digits).ptr;
    fraction = static_cast<double>(digits) / std::pow(10.0, last - rest - 1);
  }
  const double value = static_cast<double>(whole) + (number.front() == '-' ? -fraction : fraction);
  // Dividing gives 47.153, where multiplying by 0.001 would give 47.153000000000006.
  return unit < 1 ? value / std::round(1 / unit) : value * unit;
}

void set_gauge(Sensor& sensor, Quantity quantity, std::optional<double> value,
               std::optional<double> limit) {
  if (value) {
    sensor.gauges[quantity] = {*value, limit > 0 ? limit : std::nullopt};
  }
}

std::string Files::text(const std::string& path) const {
  std::string value = root.value(path);
  if (value.empty() && faccessat(AT_FDCWD, root.locate(path).c_str(), R_OK, AT_EACCESS) != 0 &&
      errno == EACCES) {
    into.gaps.push_back({.message = "reading " + path + " needs root"});
  }
  return value;
}

Counters::Counters(const Sysroot& root, const std::string& pattern) {
  for (const std::string& path : root.glob(pattern)) {
    counts_[path] = number_in(root.value(path)).value_or(0);
  }
}

bool Counters::has_grown(const Sysroot& root, const std::string& path) {
  const auto noted = counts_.find(path);
  if (noted == counts_.end()) {
    return false;
  }
  const double count = number_in(root.value(path)).value_or(0);
  return count > std::exchange(noted->second, count);
}

}  // namespace foveal::sensors
