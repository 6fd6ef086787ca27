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

/// These take packed pixels of 3 or 4 bytes. Grey has OpenCV's weights.
void rgb_to_gray(const std::uint8_t* in, PixelFormat format, int width, std::uint8_t* out);
void rgb_to_luma(const std::uint8_t* in, PixelFormat format, const YuvRow& weights, int width,
                 std::uint8_t* out);
/// A pair of samples for every other pixel. `width` is even.
void rgb_to_chroma(const std::uint8_t* in, PixelFormat format, const std::array<YuvRow, 2>& weights,
                   int width, std::uint8_t* out);

inline constexpr int kLeastYuvWidth = 32;
/// Row `y` of a YUV frame of at least kLeastYuvWidth, to packed pixels of 3 or 4 bytes.
void yuv_to_rgb(const ImageView& in, const YuvToRgb& matrix, int y, const MutableImageView& out);

}  // namespace foveal::ops
