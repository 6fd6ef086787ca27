#include "cli/readings.h"

#include "bringup/doctor/sysroot.h"

namespace foveal::cli {
namespace {

std::string gauge_text(sensors::Quantity quantity, const sensors::Gauge& gauge) {
  const auto figures = [&](double unit, int decimals, std::string_view between = " of ") {
    return fmt::format("{:.{}f}", gauge.value / unit, decimals) +
           (gauge.limit ? fmt::format("{}{:.{}f}", between, *gauge.limit / unit, decimals) : "");
  };
  switch (quantity) {
    case sensors::Quantity::load: return figures(0.01, 0) + " % busy";
    case sensors::Quantity::memory: return figures(1 << 30, 1) + " GiB";
    case sensors::Quantity::temperature: return figures(1, 0, " C, limit ") + " C";
    case sensors::Quantity::power: return figures(1, 1) + " W";
    case sensors::Quantity::clock: return figures(1e6, 0) + " MHz";
    case sensors::Quantity::cooling: break;
  }
  return "step " + figures(1, 0);
}

bool is_at_rest(const sensors::Sensor& sensor) {
  const auto cooling = sensor.gauges.find(sensors::Quantity::cooling);
  return cooling != sensor.gauges.end() && cooling->second.value == 0;
}

}  // namespace

void show_readings(std::string_view title, const sensors::Readings& readings, Page& page) {
  // A server has a clock and a temperature for each core.
  constexpr int kMostOfASource = 8;
  if (readings.sensors.empty() && readings.gaps.empty()) {
    return;
  }
  page.heading(title);
  std::map<std::string, int> counts;
  int hidden = 0;
  for (const sensors::Sensor& sensor : readings.sensors) {
    const bool is_throttling = !sensor.throttling.empty();
    if (is_at_rest(sensor) && !is_throttling) {
      continue;
    }
    if (++counts[sensor.source + (is_throttling ? " throttling" : "")] > kMostOfASource) {
      ++hidden;
      continue;
    }
    doctor::Strings parts;
    for (const auto& [quantity, gauge] : sensor.gauges) {
      parts.push_back(gauge_text(quantity, gauge));
    }
    parts.push_back(sensor.throttling);
    page.line(fmt::format("{:<9}{:<23} {}", sensor.source, sensor.name, doctor::join(parts, "; ")),
              is_throttling ? Style::yellow : Style::plain);
  }
  if (hidden > 0) {
    page.line(fmt::format("--json has {} more.", hidden), Style::dim);
  }
  for (const sensors::Gap& gap : readings.gaps) {
    page.row(gap.source, gap.message, Style::yellow);
  }
}

}  // namespace foveal::cli
