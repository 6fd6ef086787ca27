#pragma once

#include "bringup/rates.h"
#include "io/json.h"

namespace foveal {

inline constexpr int kShareDecimals = 6;

inline Json json_of(const Interval& interval) {
  return {rounded(interval.low, kShareDecimals), rounded(interval.high, kShareDecimals)};
}

/// For the noun "escape": `escapes`, `escape_rate` and `escape_interval`.
inline void add_rate(const std::string& noun, const Rate& rate, Json& json) {
  const std::optional share = rate.share();
  json[noun + "s"] = rate.count;
  json[noun + "_rate"] = share ? Json(rounded(*share, kShareDecimals)) : Json();
  json[noun + "_interval"] = share ? json_of(rate.interval()) : Json();
}

inline Json json_of(const Tradeoff& tradeoff) {
  Json json{{"threshold", tradeoff.threshold}};
  add_rate("escape", tradeoff.escapes, json);
  add_rate("false_reject", tradeoff.false_rejects, json);
  return json;
}

}  // namespace foveal
