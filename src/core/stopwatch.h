#pragma once

#include <chrono>
#include <string_view>
#include <utility>
#include <vector>

namespace foveal {

using Clock = std::chrono::steady_clock;

inline double ms_between(Clock::time_point begin, Clock::time_point end) {
  return std::chrono::duration<double, std::milli>(end - begin).count();
}

inline Clock::time_point after(Clock::time_point begin, double ms) {
  return begin + std::chrono::round<Clock::duration>(std::chrono::duration<double, std::milli>(ms));
}

/// What one thread did for a while.
struct Span {
  /// A literal.
  std::string_view stage;
  Clock::time_point begin;
  Clock::time_point end;
};

/// Times spans that follow one another.
class Stopwatch {
 public:
  /// Each lap is added to `log`, if there is one.
  explicit Stopwatch(std::vector<Span>* log = nullptr) : log_(log) {}

  /// Milliseconds since the last lap, or since the start.
  double lap(std::string_view stage = {}) {
    const Clock::time_point previous = std::exchange(start_, Clock::now());
    if (log_ != nullptr) {
      log_->push_back({stage, previous, start_});
    }
    return ms_between(previous, start_);
  }

 private:
  std::vector<Span>* log_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace foveal
