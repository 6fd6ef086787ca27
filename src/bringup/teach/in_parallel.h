#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "core/parallel.h"

namespace foveal::teach {

/// Calls `task(i)` for each i below `count`. Of what those throw, the lowest one's is thrown.
template <class Task>
void in_parallel(std::size_t count, int threads, const Task& task) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next = 0;
  parallel_for(static_cast<int>(std::clamp<std::size_t>(count, 1, threads)), [&](int /*thread*/) {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    }
  });
  if (const auto error = std::ranges::find_if(errors, [](auto& one) { return one != nullptr; });
      error != errors.end()) {
    std::rethrow_exception(*error);
  }
}

}  // namespace foveal::teach
