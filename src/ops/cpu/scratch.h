#pragma once

#include <cstddef>

#include "core/memory.h"
#include "ops/table_arena.h"

namespace foveal::ops {

/// Kernels work on whole chunks of this many samples, on every target, and our own buffers have
/// room for that. Only the code that touches the caller's memory deals with a partial one.
inline constexpr int kChunk = 32;

/// Zeroed, aligned lines. A kernel may run two chunks past a line's length.
template <class T>
class Lines {
 public:
  Lines(int count, int length)
      // An odd number of cache lines apart, so that they spread over the cache's sets.
      : stride_((divide_up((length + 2 * kChunk) * sizeof(T), std::size_t{64}) | 1) * 64 /
                sizeof(T)),
        samples_(stride_ * count) {}

  T* operator[](int line) { return samples_.data() + line * stride_; }
  const T* operator[](int line) const { return samples_.data() + line * stride_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }

 private:
  std::size_t stride_;
  AlignedVector<T> samples_;
};

}  // namespace foveal::ops
