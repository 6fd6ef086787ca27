#pragma once

#include <span>

#include "ops/cpu/scratch.h"
#include "ops/resize_plan.h"

namespace foveal::ops {

/// Resizes rows of f32 with a plan's real weights: down first, then across, with no rounding.
class FloatResizer {
 public:
  /// Rows hold `channels` samples for each pixel, side by side. A source row has the columns from
  /// `x.lowest_index()` to `x.highest_index()`. `plan` must outlive this.
  FloatResizer(const ResizePlan& plan, int channels);

  void forget() { next_row_ = 0; }

  /// Output row `y`, which never decreases until `forget`. `load(row, samples)` gives source rows.
  template <class Load>
  std::span<const float> read(int y, const Load& load) {
    const Taps& taps = plan_.y;
    for (int row = std::max(next_row_, taps.index(y, 0)); row <= taps.index(y, taps.count - 1);
         ++row) {
      load(row, ring_[row % taps.count]);
      next_row_ = row + 1;
    }
    return blend(y);
  }

 private:
  std::span<const float> blend(int y);

  const ResizePlan& plan_;
  int source_samples_;
  int samples_;
  Lines<float> ring_;
  Lines<float> column_sums_;
  Lines<float> result_;
  /// A line for each tap, with an entry for each output sample.
  Lines<std::int32_t> indices_;
  Lines<float> weights_;
  int next_row_ = 0;
};

}  // namespace foveal::ops
