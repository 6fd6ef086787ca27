#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "ops/fit.h"
#include "ops/plan.h"
#include "results/tile_grid.h"

namespace foveal {

/// A model's input as a picture: the same pixels before they are normalised.
inline Image seen_by_model(const ImageView& frame, const PreprocessOptions& options) {
  const Tensor pixels = Preprocessor(ops::as_pixels(options, DType::u8, Layout::nhwc)).run(frame);
  const ImageSpec spec{ops::pixel_format(options.channels), static_cast<int>(pixels.shape()[2]),
                       static_cast<int>(pixels.shape()[1])};
  return Image::copy_of(ImageView::over(spec, static_cast<const std::uint8_t*>(pixels.view().data),
                                        pixels.bytes().size()));
}

/// Whether the results of these options can have a `seen`.
inline bool can_hide(const PreprocessOptions& options) {
  return ops::crops(options.fit) ||
         std::ranges::count(options.steps, Step::Op::warp, &Step::op) > 0;
}

/// As a Result's `seen`.
inline std::optional<Box> part_seen(Geometry geometry) {
  // More than the mapping rounds by, in the frame's pixels.
  constexpr float kNegligible = 0.01F;
  // A nominal gain would make a letterbox seem to lose an edge.
  geometry.scale_x = static_cast<double>(geometry.placed.width) / geometry.picture.width;
  geometry.scale_y = static_cast<double>(geometry.placed.height) / geometry.picture.height;
  const Box all = box_of(geometry.region);
  const Box shown = geometry.to_frame(box_of(ops::covered(geometry)));
  const auto within = [](float edge, float low, float high) {
    if (edge < low + kNegligible) {
      return low;
    }
    return edge > high - kNegligible ? high : edge;
  };
  const Box seen{within(shown.x1, all.x1, all.x2), within(shown.y1, all.y1, all.y2),
                 within(shown.x2, all.x1, all.x2), within(shown.y2, all.y1, all.y2)};
  return seen == all ? std::nullopt : std::optional(seen);
}

/// Such as "x 14 to 50 and y 0 to 36 of 64x36".
inline std::string describe_seen(const Box& seen, Size frame) {
  return fmt::format("x {:.0f} to {:.0f} and y {:.0f} to {:.0f} of {}x{}", seen.x1, seen.x2,
                     seen.y1, seen.y2, frame.width, frame.height);
}

}  // namespace foveal
