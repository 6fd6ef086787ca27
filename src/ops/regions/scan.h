#pragma once

// The loops that make regions, for each SIMD target.

#include <cstddef>
#include <span>
#include "ops/regions/region.h"

namespace foveal::ops {

/// The pixels of a grey u8 or u16 image that hold `value`, or with `is_equal` unset any other.
Region region_where(const ImageView& image, int value, bool is_equal = true);

/// Appends the pixels of `span` whose scores are above the threshold. Those lie `weight` of the way
/// from `upper` to `lower`, which start at the span's first pixel.
void add_runs_above(const float* upper, const float* lower, float weight, float threshold, Run span,
                    Region& region);

/// Fills `out` with the weighted sum of as many rows, which lie `step` apart.
void mix_rows(const float* first, std::ptrdiff_t step, std::span<const float> weights,
              std::span<float> out);

}  // namespace foveal::ops
