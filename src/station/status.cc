#include "station/status.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "sinks/json_line.h"

namespace foveal::station {
namespace {

Json alarm_json(const Alarm& alarm) {
  return {{"alarm", name(alarm.kind)}, {"message", alarm.message}};
}

Json sink_json(const SinkStatus& sink) {
  return {{"delivered", sink.delivered},
          {"waiting", sink.waiting},
          {"lost", sink.lost},
          {"fault", or_null(sink.fault)}};
}

void add_for_page(const CameraStatus& camera, Json& json) {
  const Tally& tally = camera.tally;
  json["address"] = camera.source->address.shown();
  json["deadline_ms"] = camera.deadline_ms;
  json["latencies_ms"] = as_array(tally.latencies_ms, [](double ms) { return rounded(ms, 2); });
  json["minutes"] = as_array(tally.minutes, [](const Tally::Minute& one) {
    return Json{{"minute", one.number}, {"parts", one.parts}, {"ok", one.ok}};
  });
  if (tally.counts.parts > 0) {
    json["latest"] = {{"part", json_of_id(tally.latest.part)},
                      {"verdict", verdict_word(tally.latest.grade)},
                      {"judged", tally.latest.grade != Grade::unjudged},
                      {"reasons", tally.latest.reasons},
                      {"timestamp", utc_text(tally.latest.time)}};
  }
  json["frame"] = {{"number", camera.shown.first}, {"part", json_of_id(camera.shown.second)}};
}

}  // namespace

bool Status::has_alarm() const {
  return !alarms.empty() ||
         std::ranges::any_of(cameras, [](const CameraStatus& one) { return !one.alarms.empty(); });
}

std::uint16_t bits_of(const std::vector<Alarm>& alarms) {
  std::uint16_t bits = 0;
  for (const Alarm& alarm : alarms) {
    bits |= 1U << static_cast<unsigned>(alarm.kind);
  }
  return bits;
}

Json alarms_json(const Status& status) {
  Json all = as_array(status.alarms, alarm_json);
  for (const CameraStatus& camera : status.cameras) {
    for (const Alarm& alarm : camera.alarms) {
      all.emplace_back(alarm_json(alarm))["camera"] = camera.source->name;
    }
  }
  return all;
}

Json json_of(const Status& status, bool for_page) {
  const auto camera_json = [for_page](const CameraStatus& camera) {
    const Counts& counts = camera.tally.counts;
    Json json{{"name", camera.source->name},
              {"trigger", name(camera.source->trigger)},
              {"ready", camera.not_ready.empty()},
              {"not_ready", or_null(camera.not_ready)},
              {"counts",
               {{"parts", counts.parts},
                {"ok", counts.ok},
                {"ng", counts.ng},
                {"unjudged", counts.unjudged},
                {"not_ready", counts.not_ready}}},
              {"untaken_results", camera.untaken_results}};
    if (for_page) {
      add_for_page(camera, json);
    }
    return json;
  };
  Json json{{"health", status.has_alarm() ? "degraded" : "ok"},
            {"alarms", alarms_json(status)},
            {"model", status.digest},
            {"has_verdicts", status.has_verdicts},
            {"cameras", as_array(status.cameras, camera_json)},
            {"record", sink_json(status.record)}};
  if (std::ranges::count(status.alarms, Alarm::Kind::model, &Alarm::kind) > 0) {
    json["health"] = "down";
  }
  if (status.mqtt) {
    json["mqtt"] = sink_json(*status.mqtt);
  }
  if (status.modbus) {
    json["modbus"] = {{"port", status.modbus->port},
                      {"clients", status.modbus->clients},
                      {"refused", status.modbus->refused}};
  }
  return json;
}

std::vector<std::string> summary_of(const Status& status) {
  const auto clause = [](std::uint64_t count, std::string_view words) {
    return count > 0 ? fmt::format("; {} {}", count, words) : "";
  };
  std::vector<std::string> lines;
  for (const CameraStatus& camera : status.cameras) {
    const Counts& counts = camera.tally.counts;
    lines.push_back(fmt::format(
        "{}: {}{}{}{}{}", camera.source->name, counted(counts.parts, "part"),
        status.has_verdicts ? fmt::format(", {} OK, {} NG", counts.ok, counts.ng + counts.unjudged)
                            : "",
        clause(counts.unjudged, "could not be judged"),
        clause(counts.not_ready, "came while it was not ready"),
        clause(camera.untaken_results, "not taken by the PLC")));
  }
  if (status.record.lost > 0) {
    lines.push_back(fmt::format("the record has lost {}", counted(status.record.lost, "part")));
  }
  if (status.mqtt && status.mqtt->lost > 0) {
    lines.push_back(fmt::format("MQTT has lost {}", counted(status.mqtt->lost, "message")));
  }
  return lines;
}

}  // namespace foveal::station
