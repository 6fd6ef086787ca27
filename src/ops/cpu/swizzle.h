#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "foveal/ops.h"
#include "ops/orientation.h"

namespace foveal::ops {

struct Swizzle {
  /// Byte i of an output pixel is byte `order[i]` of the input's, or 255 for -1.
  std::array<int, 4> order{0, 1, 2, 3};
  /// Mirroring x needs pixels of the same size on both sides.
  bool mirror_x = false;
  bool mirror_y = false;
};

/// Moves the bytes of u8 pixels in the first plane: from 1, 3 or 4 to 3 or 4, or from 1 or 2 to 1.
void swizzle(const ImageView& in, const MutableImageView& out, const Swizzle& how, Work work);

/// A quarter turn of a whole image whose pixels have 3 or 4 bytes.
void turn_pixels(const ImageView& in, const MutableImageView& out, const Orientation& how,
                 Work work);

/// Fills part of `out` a pixel at a time, in tiles that stay in the cache.
template <std::size_t kSize>
void move_pixels(const ImageView& in, const MutableImageView& out, const Orientation& how,
                 Rect part) {
  const int tile = how.transposed ? 32 : part.width;
  for (int left = part.x, end = part.x + part.width; left < end; left += tile) {
    for (int v = part.y; v < part.y + part.height; ++v) {
      for (int u = left; u < std::min(left + tile, end); ++u) {
        const auto [x, y] = how.to_frame(u, v);
        std::memcpy(out.row(v) + u * kSize, in.row(y) + x * kSize, kSize);
      }
    }
  }
}

}  // namespace foveal::ops
