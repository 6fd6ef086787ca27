#pragma once

// How a station is doing.

#include <optional>
#include <string>
#include <vector>

#include "io/json.h"
#include "line/health/camera_watch.h"
#include "sinks/backlog.h"
#include "sources/source_keys.h"
#include "station/tally.h"

namespace foveal::station {

using health::Alarm;
using health::kAlarmNames;

struct CameraStatus {
  /// It lives as long as the station.
  const SourceSettings* source = nullptr;
  /// Why it would refuse a trigger, or nothing.
  std::string not_ready;
  std::vector<Alarm> alarms;
  Tally tally;
  /// 0 is none.
  double deadline_ms = 0;
  std::size_t untaken_results = 0;
  /// The number of the frame that the page can show, and its part's id.
  std::pair<std::uint64_t, std::string> shown;
};

struct ModbusStatus {
  int port = 0;
  std::size_t clients = 0;
  std::uint64_t refused = 0;
};

struct Status {
  std::vector<CameraStatus> cameras;
  /// Those that are no one camera's.
  std::vector<Alarm> alarms;
  std::string digest;
  bool has_verdicts = false;
  SinkStatus record;
  std::optional<SinkStatus> mqtt;
  std::optional<ModbusStatus> modbus;

  [[nodiscard]] bool has_alarm() const;
};

/// As the PLC's register has them.
std::uint16_t bits_of(const std::vector<Alarm>& alarms);

/// Each alarm with its camera.
Json alarms_json(const Status& status);
/// Health and counts. With `for_page`, also the latest part and the figures over time.
Json json_of(const Status& status, bool for_page);

/// Such as "top: 120 parts, 117 OK, 3 NG, of which 1 not judged", a line each, and what was lost.
std::vector<std::string> summary_of(const Status& status);

}  // namespace foveal::station
