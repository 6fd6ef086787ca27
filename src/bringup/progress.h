#pragma once

#include <cstddef>
#include <functional>

namespace foveal {

/// Hears how far a tool has come, on the thread that called the tool. What it throws ends the tool.
struct Progress {
  std::function<void(std::size_t done, std::size_t total)> listener;

  void operator()(std::size_t done, std::size_t total) const {
    if (listener) {
      listener(done, total);
    }
  }
};

}  // namespace foveal
