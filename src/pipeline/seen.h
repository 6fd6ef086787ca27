#pragma once

#include "ops/plan.h"

namespace foveal {

/// A model's input as a picture: the same pixels before they are normalised.
inline Image seen_by_model(const ImageView& frame, const PreprocessOptions& options) {
  const Tensor pixels = Preprocessor(ops::as_pixels(options, DType::u8, Layout::nhwc)).run(frame);
  const ImageSpec spec{ops::pixel_format(options.channels), static_cast<int>(pixels.shape()[2]),
                       static_cast<int>(pixels.shape()[1])};
  return Image::copy_of(ImageView::over(spec, static_cast<const std::uint8_t*>(pixels.view().data),
                                        pixels.bytes().size()));
}

}  // namespace foveal
