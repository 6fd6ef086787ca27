#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sinks/part_report.h"

namespace foveal::station {

/// Since the station's start.
struct Counts {
  std::uint64_t parts = 0;
  std::uint64_t ok = 0;
  std::uint64_t ng = 0;
  /// These are NG too, and are not in `ng`.
  std::uint64_t unjudged = 0;
  /// Triggers that came while it was not ready. They are in `unjudged`.
  std::uint64_t not_ready = 0;
  /// Parts whose report was dropped, because printing had stalled.
  std::uint64_t unreported = 0;
};

/// One camera's figures.
struct Tally {
  struct Minute {
    /// Since 1970.
    std::int64_t number = 0;
    std::uint64_t parts = 0;
    std::uint64_t ok = 0;
  };
  struct Latest {
    std::string part;
    Grade grade = Grade::none;
    std::vector<std::string> reasons;
    std::chrono::system_clock::time_point time;
  };

  void add(const PartReport& report);

  Counts counts;
  /// Of the last hour that had parts, and of the latest parts.
  std::deque<Minute> minutes;
  std::deque<float> latencies_ms;
  Latest latest;
};

}  // namespace foveal::station
