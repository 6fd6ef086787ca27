#pragma once

// Colour conversions of one row, on three planes that have room for whole chunks.

#include <array>
#include <cstdint>

#include "ops/color_plan.h"

namespace foveal::ops {

using BytePlanes = std::array<std::uint8_t*, 3>;
using FloatPlanes = std::array<float*, 3>;

/// In place. As in OpenCV, a byte's hue is from 0 to 179, and a float's is in degrees.
void rgb_to_hsv(const BytePlanes& planes, int width);
void hsv_to_rgb(const BytePlanes& planes, int width);
void rgb_to_hsv(const FloatPlanes& planes, int width);
void hsv_to_rgb(const FloatPlanes& planes, int width);

/// Writes Y to `yuv[0]`. If `with_chroma`, writes U and V of every other pixel to the other two.
void rgb_to_yuv(const BytePlanes& rgb, const std::array<YuvRow, 3>& matrix, bool with_chroma,
                int width, const BytePlanes& yuv);

}  // namespace foveal::ops
