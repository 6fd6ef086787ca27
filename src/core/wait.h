#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/stopwatch.h"

namespace foveal {

/// Waits until `is_done()`, or until `time()`, which may change meanwhile and may be never. Some
/// builds of libstdc++ overflow on a time that far off.
void wait_until(std::condition_variable& signal, std::unique_lock<std::mutex>& lock,
                const auto& time, const auto& is_done) {
  while (!is_done() && Clock::now() < time()) {
    const Clock::time_point soon = Clock::now() + std::chrono::hours(1);
    signal.wait_until(lock, Clock::time_point(std::min(time(), soon)));
  }
}

}  // namespace foveal
