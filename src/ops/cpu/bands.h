#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <span>

#include "core/memory.h"
#include "core/parallel.h"
#include "foveal/ops.h"

namespace foveal::ops {

/// Scratch memory for the life of this object. The thread keeps it, so that the same requests
/// again allocate nothing. Arenas may nest.
class Arena {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Aligned to a cache line and followed by two spare ones, with any bytes in it.
  template <class T>
  std::span<T> take(std::size_t count) {
    return {static_cast<T*>(take_bytes(count * sizeof(T))), count};
  }

 private:
  void* take_bytes(std::size_t size);

  std::size_t first_block_;
  std::size_t blocks_taken_ = 0;
};

/// How `rows` are cut into bands.
struct Banding {
  /// Unless `work` says otherwise, one thread takes all rows at once, and several take many bands
  /// each, of at least `least_rows`.
  Banding(int rows, Work work, int least_rows);

  int threads;
  int band_rows;
};

/// Calls `band(first_row, end_row)` for bands that cover `rows`, on the threads that `work` allows.
template <class Band>
void for_each_band(int rows, Work work, int least_rows, const Band& band) {
  const Banding banding(rows, work, least_rows);
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  parallel_for(banding.threads, [&](int /*thread*/) {
    try {
      for (std::int64_t y = 0; (y = next.fetch_add(banding.band_rows)) < rows;) {
        band(static_cast<int>(y),
             static_cast<int>(std::min<std::int64_t>(y + banding.band_rows, rows)));
      }
    } catch (...) {
      if (!failed.test_and_set()) {
        failure = std::current_exception();
      }
    }
  });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace foveal::ops
