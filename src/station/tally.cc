#include "station/tally.h"

namespace foveal::station {

void Tally::add(const PartReport& report) {
  constexpr std::size_t kMinutes = 60;
  constexpr std::size_t kLatencies = 200;
  const int is_ok = report.grade == Grade::ok ? 1 : 0;
  ++counts.parts;
  counts.ok += is_ok;
  counts.ng += report.grade == Grade::ng ? 1 : 0;
  counts.unjudged += report.grade == Grade::unjudged ? 1 : 0;

  const std::int64_t minute =
      std::chrono::floor<std::chrono::minutes>(report.time).time_since_epoch().count();
  if (minutes.empty() || minutes.back().number != minute) {
    minutes.push_back({minute});
  }
  ++minutes.back().parts;
  minutes.back().ok += is_ok;
  if (minutes.size() > kMinutes) {
    minutes.pop_front();
  }
  latencies_ms.push_back(static_cast<float>(report.latency_ms));
  if (latencies_ms.size() > kLatencies) {
    latencies_ms.pop_front();
  }
  latest = {report.answer.origin.part, report.grade, report.reasons(), report.time};
}

}  // namespace foveal::station
