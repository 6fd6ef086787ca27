#pragma once

// Colour conversions of one row. Planes must have room for whole chunks.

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

/// From packed pixels of 3 or 4 bytes, with OpenCV's weights.
void rgb_to_gray(const std::uint8_t* in, PixelFormat format, int width, std::uint8_t* out);

inline constexpr int kLeastYuvWidth = 32;
/// Row `y` of a YUV frame of at least kLeastYuvWidth, to packed pixels of 3 or 4 bytes.
void yuv_to_rgb(const ImageView& in, const YuvToRgb& matrix, int y, const MutableImageView& out);

}  // namespace foveal::ops
