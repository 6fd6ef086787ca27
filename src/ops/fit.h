#pragma once

#include "foveal/preprocess.h"

namespace foveal::ops {

/// Where the options place a frame of this size in the tensor.
Geometry fit_frame(const PreprocessOptions& options, Size frame);

/// The part of the tensor that the frame covers; the rest is padding.
Rect covered(const Geometry& geometry);

}  // namespace foveal::ops
