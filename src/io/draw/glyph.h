#pragma once

#include <cstdint>
#include <vector>

#include "foveal/image.h"

namespace foveal {

/// One character, rasterised at one size. Lengths are in pixels.
struct Glyph {
  /// The bitmap's place, relative to the pen on the baseline. y grows downwards.
  Rect bounds;
  int advance = 0;
  /// Row by row, from 0 to 255.
  std::vector<std::uint8_t> coverage;
};

}  // namespace foveal
