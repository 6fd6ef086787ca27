#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "foveal/ops.h"
#include "ops/cpu/bands.h"

namespace foveal::ops {

/// The pixels of one row of a structuring element.
struct Chord {
  int row;
  int left;
  int width;
};

/// The rows of OpenCV's element of this shape, widest first.
inline std::span<const Chord> chords_of(Arena& arena, const Element& element) {
  const auto [width, height] = element.size;
  const int radius_x = width / 2;
  const int radius_y = height / 2;
  const std::span<Chord> chords = arena.take<Chord>(height);
  for (int y = 0; y < height; ++y) {
    const int dy = y - radius_y;
    int reach = radius_x;
    if (element.shape == ElementShape::cross && dy != 0) {
      reach = 0;
    } else if (element.shape == ElementShape::ellipse) {
      const double scale = radius_y > 0 ? 1.0 / (radius_y * radius_y) : 0;
      reach = static_cast<int>(
          std::lrint(radius_x * std::sqrt((radius_y * radius_y - dy * dy) * scale)));
    }
    const int left = radius_x - reach;
    chords[y] = {y, left, std::min(radius_x + reach + 1, width) - left};
  }
  std::ranges::sort(chords, std::greater(), &Chord::width);
  return chords;
}

}  // namespace foveal::ops
