#include "serve/station_metrics.h"

#include <algorithm>

namespace foveal::serve {
namespace {

using station::Alarm;

constexpr Metric kStationParts{"foveal_station_parts_total", "counter",
                               "Parts, by verdict: OK, NG, unjudged or none."};
constexpr Metric kNotReady{"foveal_station_not_ready_total", "counter",
                           "Triggers that came while the camera was not ready."};
constexpr Metric kStationReady{"foveal_station_ready", "gauge",
                               "1 while a camera would take a trigger."};
constexpr Metric kAlarm{"foveal_station_alarm", "gauge", "1 while an alarm is raised."};
constexpr Metric kUntaken{"foveal_station_untaken_results", "gauge",
                          "Results that the PLC has not taken."};
constexpr Metric kSinkItems{"foveal_station_sink_total", "counter",
                            "Rows of the record and MQTT messages: delivered, or lost."};
constexpr Metric kSinkWaiting{"foveal_station_sink_waiting", "gauge", "Those that wait."};
constexpr Metric kPlcs{"foveal_station_modbus_clients", "gauge", "Modbus connections."};
constexpr Metric kStrangers{"foveal_station_modbus_refused_total", "counter",
                            "Connections from outside modbus.allow."};

/// A station's own alarms have no camera.
void report_alarms(std::string_view model, std::string_view camera,
                   const std::vector<Alarm>& raised, Metrics& snapshot) {
  for (std::size_t i = 0; i < station::kAlarmNames.size(); ++i) {
    if (const auto kind = static_cast<Alarm::Kind>(i);
        camera.empty() == (kind >= Alarm::Kind::model)) {
      snapshot.add(kAlarm, {{"model", model}, {"camera", camera}, {"alarm", name(kind)}},
                   std::ranges::count(raised, kind, &Alarm::kind));
    }
  }
}

void report_sink(std::string_view model, std::string_view sink, const SinkStatus& status,
                 Metrics& snapshot) {
  snapshot.add(kSinkItems, {{"model", model}, {"sink", sink}, {"outcome", "delivered"}},
               status.delivered);
  snapshot.add(kSinkItems, {{"model", model}, {"sink", sink}, {"outcome", "lost"}}, status.lost);
  snapshot.add(kSinkWaiting, {{"model", model}, {"sink", sink}}, status.waiting);
}

}  // namespace

void report_station(std::string_view model, const station::Status& status, Metrics& snapshot) {
  for (const station::CameraStatus& camera : status.cameras) {
    const std::string& name = camera.source->name;
    const station::Counts& counts = camera.tally.counts;
    for (const auto& [verdict, count] :
         {std::pair("OK", counts.ok),
          {"NG", counts.ng},
          {"unjudged", counts.unjudged},
          {"none", counts.parts - counts.ok - counts.ng - counts.unjudged}}) {
      snapshot.add(kStationParts, {{"camera", name}, {"verdict", verdict}}, count);
    }
    snapshot.add(kNotReady, {{"camera", name}}, counts.not_ready);
    snapshot.add(kStationReady, {{"camera", name}}, camera.not_ready.empty() ? 1 : 0);
    snapshot.add(kUntaken, {{"camera", name}}, camera.untaken_results);
    report_alarms(model, name, camera.alarms, snapshot);
  }
  report_alarms(model, "", status.alarms, snapshot);
  report_sink(model, "record", status.record, snapshot);
  if (status.mqtt) {
    report_sink(model, "mqtt", *status.mqtt, snapshot);
  }
  if (status.modbus) {
    snapshot.add(kPlcs, {{"model", model}}, status.modbus->clients);
    snapshot.add(kStrangers, {{"model", model}}, status.modbus->refused);
  }
}

}  // namespace foveal::serve
