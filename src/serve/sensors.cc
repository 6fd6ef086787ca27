#include "serve/sensors.h"

#include "core/fail.h"

namespace foveal::serve {
namespace {

struct GaugeMetrics {
  Metric value;
  Metric limit;
};

/// In the order of Quantity. A load has no limit.
constexpr std::array<GaugeMetrics, 6> kGaugeMetrics{{
    {{"foveal_sensor_load_ratio", "gauge", "The share of the time that a device is busy."}},
    {{"foveal_sensor_memory_bytes", "gauge", "Memory in use, by all processes."},
     {"foveal_sensor_memory_limit_bytes", "gauge", "Memory in all."}},
    {{"foveal_sensor_temperature_celsius", "gauge", "Temperature."},
     {"foveal_sensor_temperature_limit_celsius", "gauge", "Where a device protects itself."}},
    {{"foveal_sensor_power_watts", "gauge", "Power drawn."},
     {"foveal_sensor_power_limit_watts", "gauge", "The power that a device is held to."}},
    {{"foveal_sensor_clock_hertz", "gauge", "The present clock."},
     {"foveal_sensor_clock_limit_hertz", "gauge", "The highest clock."}},
    {{"foveal_sensor_cooling_step", "gauge", "A cooling device's step, which is 0 at rest."},
     {"foveal_sensor_cooling_limit_step", "gauge", "Its last step."}},
}};
constexpr Metric kThrottling{"foveal_sensor_throttling", "gauge",
                             "1 while a device is held below its full speed."};
constexpr Metric kSensorGaps{"foveal_sensor_gaps", "gauge",
                             "What a source has and could not read. `foveal doctor` says why."};

}  // namespace

void report_sensors(const sensors::Readings& readings, Metrics& snapshot) {
  for (const sensors::Sensor& sensor : readings.sensors) {
    const auto add = [&](const Metric& metric, double value) {
      snapshot.add(metric, {{"source", sensor.source}, {"sensor", sensor.name}}, value);
    };
    for (const auto& [quantity, gauge] : sensor.gauges) {
      const GaugeMetrics& metrics = kGaugeMetrics.at(static_cast<std::size_t>(quantity));
      add(metrics.value, gauge.value);
      if (gauge.limit) {
        add(metrics.limit, *gauge.limit);
      }
    }
    add(kThrottling, sensor.throttling.empty() ? 0 : 1);
    snapshot.add(kSensorGaps, {{"source", sensor.source}}, 0);
  }
  for (const sensors::Gap& gap : readings.gaps) {
    snapshot.add(kSensorGaps, {{"source", gap.source}});
    warn_once("readings of " + gap.source,
              fmt::format("/metrics lacks readings of {}: {}", gap.source, gap.message));
  }
}

}  // namespace foveal::serve
