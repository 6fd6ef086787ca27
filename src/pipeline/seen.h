#pragma once

#include <algorithm>

#include "ops/plan.h"
#include "pipeline/tiles.h"

namespace foveal {

/// A model's input as a picture: the same pixels before they are normalised.
inline Image seen_by_model(const ImageView& frame, const PreprocessOptions& options) {
  const Tensor pixels = Preprocessor(ops::as_pixels(options, DType::u8, Layout::nhwc)).run(frame);
  const ImageSpec spec{ops::pixel_format(options.channels), static_cast<int>(pixels.shape()[2]),
                       static_cast<int>(pixels.shape()[1])};
  return Image::copy_of(ImageView::over(spec, static_cast<const std::uint8_t*>(pixels.view().data),
                                        pixels.bytes().size()));
}

/// As a Result's `seen`.
inline std::optional<Box> part_seen(const Geometry& geometry) {
  const auto& [x, y, width, height] = geometry.placed;
  const int right = std::min(x + width, geometry.tensor.width);
  const int bottom = std::min(y + height, geometry.tensor.height);
  const Rect kept{std::max(x, 0), std::max(y, 0), right - std::max(x, 0), bottom - std::max(y, 0)};
  return kept == geometry.placed ? std::nullopt : std::optional(geometry.to_frame(box_of(kept)));
}

}  // namespace foveal
