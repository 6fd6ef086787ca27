#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace foveal {

inline constexpr std::align_val_t kCacheLine{64};

/// Unset memory that starts on a cache line.
std::shared_ptr<void> allocate_shared_bytes(std::size_t size);

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace foveal
