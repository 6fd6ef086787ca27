// A filter with many taps runs along x by turning a batch of lines on their side. Each lane then
// holds one line, and all lanes share each weight, so no lane is wasted on padding or on summing
// across a vector.

#if defined(FOVEAL_OPS_CPU_BATCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_BATCH_INL_H
#undef FOVEAL_OPS_CPU_BATCH_INL_H
#else
#define FOVEAL_OPS_CPU_BATCH_INL_H
#endif

#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/rows.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// Three vectors of lines keep the multipliers busy, and hold whole rows of 1, 3 or 4 planes.
inline constexpr int kBatchVectors = 3;
inline constexpr int kBatchLines = kBatchVectors * kLanes;

/// The outputs that are made at a time, so that their columns stay in the first-level cache.
inline constexpr int kStrip = 64;

/// A run of an input's rows, with a line for each plane of each.
class Batch {
 public:
  /// Kernels may read `overrun` columns past the input's width, under weights of zero.
  Batch(RowSource& input, int last_row, int overrun)
      : input_(input),
        rows_(kBatchLines / input.planes()),
        last_row_(last_row),
        lines_(kBatchLines, input.width() + overrun) {}

  void forget() { first_row_ = -rows_; }
  [[nodiscard]] bool holds(int row) const { return row < first_row_ + rows_; }
  [[nodiscard]] int line_of(int row, int plane) const {
    return (row - first_row_) * input_.planes() + plane;
  }

  void fill_from(int row) {
    for (first_row_ = row; holds(row) && row <= last_row_; ++row) {
      input_.read(row, planes_of(lines_, line_of(row, 0), input_.planes()));
    }
  }

  /// Calls `use(quad, vector, bytes)` for each four columns of `count` from `first` on, rounded up
  /// to 16. Each lane of `bytes` holds those columns of one line of that vector.
  template <class Use>
  HWY_INLINE void transpose(int first, int count, const Use& use) const {
    const std::size_t stride = lines_.stride();
    for (int vector = 0; vector < kBatchVectors; ++vector) {
      const std::uint8_t* top = lines_[vector * kLanes] + first;
      for (std::ptrdiff_t x = 0; x < count; x += 16) {
        const auto line = [&](int i) HWY_ATTR {
          return load_blocks(top + x + i * stride, top + x + (i + kLanes - 4) * stride);
        };
        const std::array quads = transpose_words({line(0), line(1), line(2), line(3)});
        for (int i = 0; i < 4; ++i) {
          use(x / 4 + i, vector, quads[i]);
        }
      }
    }
  }

 private:
  RowSource& input_;
  int rows_;
  int last_row_;
  int first_row_ = 0;
  Lines<std::uint8_t> lines_;
};

/// Undoes Batch::transpose for four vectors: writes 16 bytes to each line from `top` on.
HWY_INLINE void store_transposed(const std::array<U8, 4>& words, std::uint8_t* top,
                                 std::size_t stride) {
  const std::array lines = transpose_words(words);
  for (int i = 0; i < 4; ++i) {
    store_blocks(lines[i], top + i * stride, top + (i + kLanes - 4) * stride);
  }
}

/// The most columns that one strip's outputs start over, given each one's first.
inline int widest_strip(std::span<const int> starts) {
  int widest = 0;
  for (std::size_t x = 0; x < starts.size(); x += kStrip) {
    widest = std::max(widest, starts[std::min(x + kStrip, starts.size()) - 1] - starts[x]);
  }
  return widest;
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
