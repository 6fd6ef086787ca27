#pragma once

#include "core/formats.h"
#include "ops/color_plan.h"
#include "ops/orientation.h"
#include "ops/resize_plan.h"

namespace foveal::ops {

/// From a frame to resized planes. The preprocessor and the operators share this much.
struct PixelPlan {
  ImageSpec frame;
  Orientation orientation;
  ColorPlan color;
  /// Of the upright picture.
  ResizePlan resize;
};

/// Whether there is a reader for frames like this.
inline bool is_readable(const ImageSpec& frame) {
  return frame.dtype == DType::u8 ||
         (frame.dtype == DType::u16 && channel_count(frame.format) == 1);
}

}  // namespace foveal::ops
