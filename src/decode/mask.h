#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal {

struct FrameMask {
  Image image;
  /// For each class.
  std::vector<std::int64_t> pixels;
};

/// Gives each of the frame's pixels the class at its centre. `map` covers the whole tensor, at any
/// resolution, and holds classes below `classes`.
FrameMask map_to_frame(std::span<const std::uint16_t> map, Size size, int classes,
                       const Geometry& geometry);

}  // namespace foveal
