#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "foveal/image.h"

namespace foveal {

/// Red, green and blue.
using Color = std::array<std::uint8_t, 3>;

/// Paints anti-aliased shapes on a u8 rgb image, and leaves out what falls outside it.
/// Coordinates must be finite.
class Canvas {
 public:
  explicit Canvas(Image image) : image_(std::move(image)) {}

  [[nodiscard]] Size size() const { return image_.size(); }

  void blend(int x, int y, Color color, float opacity) const {
    std::uint8_t* pixel = image_.row(y) + 3 * x;
    const int weight = static_cast<int>(opacity * 256);
    for (int c = 0; c < 3; ++c) {
      pixel[c] = (color[c] * weight + pixel[c] * (256 - weight) + 128) >> 8;
    }
  }

  /// A box whose corners are rounded to `radius`.
  void fill(const Box& box, float radius, Color color, float opacity = 1) const;
  /// The outermost `width` pixels of such a box.
  void outline(const Box& box, float radius, float width, Color color, float opacity = 1) const;
  /// A line with round ends, which is a dot if they are one point.
  void line(Point from, Point to, float width, Color color) const;
  /// Paints each pixel of `area` as much as its byte says. `mask` has them row by row.
  void stamp(const Rect& area, std::span<const std::uint8_t> mask, Color color) const;

 private:
  Image image_;
};

}  // namespace foveal
