#pragma once

#include <chrono>
#include <utility>

namespace foveal {

/// Times spans that follow one another.
class Stopwatch {
 public:
  /// Milliseconds since the last lap, or since the start.
  double lap() {
    const Clock::time_point previous = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - previous).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace foveal
