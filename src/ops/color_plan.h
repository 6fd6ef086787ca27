#pragma once

#include <array>
#include <cstdint>

#include "foveal/image.h"

namespace foveal::ops {

/// gray = (red·R + green·G + blue·B + 2^15) >> 16.
struct GrayWeights {
  std::int32_t red;
  std::int32_t green;
  std::int32_t blue;
};

/// BT.601's luma, as each library rounds it. OpenCV keeps 15 bits.
inline constexpr GrayWeights kPillowGray{19595, 38470, 7471};
inline constexpr GrayWeights kOpenCvGray{2 * 9798, 2 * 19235, 2 * 3735};

/// Which planes to make of a frame's pixels.
struct ColorPlan {
  /// The planes, in order: rgb, bgr or gray.
  PixelFormat to = PixelFormat::rgb;
  GrayWeights gray = kOpenCvGray;
};

constexpr bool starts_with_blue(PixelFormat format) {
  return format == PixelFormat::bgr || format == PixelFormat::bgra;
}

}  // namespace foveal::ops
