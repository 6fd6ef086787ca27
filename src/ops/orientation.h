#pragma once

#include <array>

#include "foveal/preprocess.h"

namespace foveal::ops {

/// How an upright picture lies in its frame: any mix of a region, quarter turns and flips.
struct Orientation {
  /// Turns the region clockwise, and then flips it.
  explicit Orientation(Rect part, int degrees = 0, Flip flip = Flip::none) : region(part) {
    const int turns = (degrees / 90 % 4 + 4) % 4;
    const bool across = flip == Flip::horizontal || flip == Flip::both;
    const bool down = flip == Flip::vertical || flip == Flip::both;
    transposed = turns % 2 == 1;
    mirror_x = (turns >= 2) != (transposed ? down : across);
    mirror_y = (turns == 1 || turns == 2) != (transposed ? across : down);
  }

  [[nodiscard]] Size size() const {
    return transposed ? Size{region.height, region.width} : region.size();
  }

  /// The frame's column, and its row, for an index along the picture's axis that runs that way.
  [[nodiscard]] int frame_x(int i) const {
    return region.x + (mirror_x ? region.width - 1 - i : i);
  }
  [[nodiscard]] int frame_y(int i) const {
    return region.y + (mirror_y ? region.height - 1 - i : i);
  }

  [[nodiscard]] std::array<int, 2> to_frame(int u, int v) const {
    return {frame_x(transposed ? v : u), frame_y(transposed ? u : v)};
  }

  /// For the corners of pixels, as a Box has them.
  [[nodiscard]] Homography from_frame() const {
    const double sign_x = mirror_x ? -1 : 1;
    const double sign_y = mirror_y ? -1 : 1;
    const double x = mirror_x ? region.x + region.width : -region.x;
    const double y = mirror_y ? region.y + region.height : -region.y;
    return transposed ? Homography{0, sign_y, y, sign_x, 0, x, 0, 0, 1}
                      : Homography{sign_x, 0, x, 0, sign_y, y, 0, 0, 1};
  }

  bool operator==(const Orientation&) const = default;

  Rect region;
  /// The picture's rows are the frame's columns.
  bool transposed;
  /// The frame is read from the right, and from the bottom.
  bool mirror_x;
  bool mirror_y;
};

}  // namespace foveal::ops
