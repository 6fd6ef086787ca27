#pragma once

#include "foveal/image.h"

namespace foveal::ops {

/// Whether a region of a frame, or with an empty one all of it, is one even colour: no sample is
/// more than 8 levels from the first pixel's. Those are levels of 8 bits unless `keeps_depth`.
/// Alpha and planes of chroma do not count. A frame that is not blank mostly shows it in one row.
bool is_blank(const ImageView& frame, Rect region, bool keeps_depth);

}  // namespace foveal::ops
