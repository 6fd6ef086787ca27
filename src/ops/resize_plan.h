#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "foveal/preprocess.h"
#include "ops/table_arena.h"

namespace foveal::ops {

/// The arithmetic of an 8-bit resize, with p a source sample and a, b the taps' weights in x, y.
enum class Arithmetic {
  /// One tap on each axis: a copy.
  pick,
  /// OpenCV's linear. Two taps of 11 bits: with h = Σ a·p, (Σ (b·(h >> 4) >> 16) + 2) >> 2.
  linear,
  /// Pillow's. Taps of 22 bits: clip((Σ a·p + 2^21) >> 22) on one axis, and then on the other.
  pillow,
  /// OpenCV's area: Σ b·(Σ a·p) in f32, in index order, rounded to even.
  area,
  /// OpenCV's area at whole ratios: the integer sum, times 1 / count in f32, rounded to even.
  box_mean,
};

inline constexpr int kLinearBits = 11;
inline constexpr int kPillowBits = 22;

/// Which source samples make each output along one axis. Unused taps come last and weigh nothing.
struct Taps {
  int source_length = 0;
  /// Taps for each output.
  int count = 0;
  /// Each output's first tap. It never decreases, and may be -1.
  AlignedVector<int> first;
  /// `count` weights for each output: as real numbers, and in the arithmetic's fixed point.
  AlignedVector<float> weights;
  AlignedVector<std::int32_t> fixed;

  [[nodiscard]] int outputs() const { return static_cast<int>(first.size()); }
  /// A tap beyond an edge reads the edge.
  [[nodiscard]] int index(int output, int tap) const {
    return std::clamp(first[output] + tap, 0, source_length - 1);
  }
  [[nodiscard]] std::size_t at(int output, int tap) const {
    return static_cast<std::size_t>(output) * count + tap;
  }
  [[nodiscard]] int lowest_index() const { return index(0, 0); }
  [[nodiscard]] int highest_index() const { return index(outputs() - 1, count - 1); }
};

/// Tables for part of a resized image. They hold for every device.
struct ResizePlan {
  Arithmetic arithmetic = Arithmetic::pick;
  Taps x;
  Taps y;
  /// Pillow's order for a tall image. It shows, since each pass rounds.
  bool y_first = false;
  /// The real weights are summed in f32, down first, in place of the arithmetic.
  bool is_unrounded = false;

  /// What a sum in f32 over the real weights is multiplied by.
  [[nodiscard]] float gain() const {
    return arithmetic == Arithmetic::box_mean ? 1 / (static_cast<float>(x.count) * y.count) : 1;
  }
};

/// What only the `pillow_` modes read.
struct PillowChoices {
  int release = kNewestPillow;
  /// The part of the source that is resized. Taps reach beyond it, up to the source's edges.
  std::optional<Box> box;
};

/// Plans the pixels in `window` of `source` resized to `resized`.
ResizePlan plan_resize(Resize mode, Size source, Size resized, Rect window,
                       const PillowChoices& pillow = {});

bool is_pillow(Resize mode);
/// Whether the mode is one of Pillow's that blend, in two passes.
bool is_pillow_filter(Resize mode);
/// Whether that release of Pillow makes the vertical pass first.
bool resizes_height_first(int release, Size source, Size resized);

}  // namespace foveal::ops
