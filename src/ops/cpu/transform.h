#pragma once

#include "foveal/ops.h"
#include "ops/pixel_plan.h"

namespace foveal::ops {

struct Transform {
  Orientation orientation;
  Resize resize = Resize::opencv_nearest;
  GrayWeights gray = kOpenCvGray;

  bool operator==(const Transform&) const = default;
};

/// The preprocessor's chain of row sources, ending in an image: from any readable frame to the
/// format and the size of `out`, which is u8 and packed. Each thread keeps its last few chains.
void transform(const ImageView& in, const MutableImageView& out, const Transform& how, Work work);

/// The resize alone, for f32 and f16.
void resize_floats(const ImageView& in, const MutableImageView& out, Resize mode, Work work);

}  // namespace foveal::ops
