#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// A part's verdict, numbered as in the PLC's register.
enum class Grade : std::uint16_t {
  none,  ///< The recipe has no rules.
  ok,
  ng,
  unjudged,  ///< NG, since it could not be judged.
};

/// "OK", "NG" or nothing.
std::string_view verdict_word(Grade grade);

/// The one thing that a station says of a part.
struct PartReport {
  /// Its origin has the camera and the part's id. For a tracked part, the result has only that
  /// part, its verdict and the counts.
  Answer answer;
  bool is_tracked = false;
  Grade grade = Grade::none;
  /// Counts the camera's parts from 1, since the station's start.
  std::uint64_t number = 0;
  /// Of its trigger, and from then to its verdict.
  std::chrono::system_clock::time_point time;
  double latency_ms = 0;
  /// The digest of the models that judged it.
  std::string model;

  [[nodiscard]] std::vector<std::string> reasons() const;
};

/// One line of JSON, without its line end.
std::string to_json(const PartReport& report);

/// Such as "2027-03-01T14:05:09.250Z".
std::string utc_text(std::chrono::system_clock::time_point time);

}  // namespace foveal
