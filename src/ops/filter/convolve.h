#pragma once

#include <span>

#include "ops/filter/tiles.h"

namespace foveal::ops {

/// How a weighted sum is formed. All but the first take u8 and whole weights, and are exact.
enum class Arithmetic {
  /// Each product is rounded before it is added, since only some targets can fuse the two.
  f32,
  /// The sum fits in an i16, or in a u16 if it is then shifted.
  narrow,
  /// Each axis is symmetric, of odd size, and sums to 256. The result is rounded, halves up.
  fixed_point,
};

struct Weights {
  /// One row of the kernel, or all of them if there is nothing in `down`.
  std::span<const float> across;
  std::span<const float> down;
  Arithmetic arithmetic = Arithmetic::f32;
  /// A narrow sum is divided by 2 to this power, with halves rounded up. Unless it is 0, each axis
  /// sums to 2 to half this power.
  int shift = 0;
};

/// The arguments have been checked.
void convolve(const Neighbourhoods& source, const Weights& weights, const MutableImageView& out,
              Work work);

}  // namespace foveal::ops
