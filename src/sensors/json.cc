#include "sensors/json.h"

namespace foveal::sensors {

Json json_of(const Readings& readings) {
  const auto sensor = [](const Sensor& one) {
    Json json{{"source", one.source}, {"name", one.name}};
    for (const auto& [quantity, gauge] : one.gauges) {
      const std::string key(name(quantity));
      json[key] = rounded(gauge.value, 4);
      if (gauge.limit) {
        json[key + "_limit"] = *gauge.limit;
      }
    }
    json["throttling"] = or_null(one.throttling);
    return json;
  };
  const auto gap = [](const Gap& one) {
    return Json{{"source", one.source}, {"message", one.message}};
  };
  return {{"sensors", as_array(readings.sensors, sensor)}, {"gaps", as_array(readings.gaps, gap)}};
}

}  // namespace foveal::sensors
