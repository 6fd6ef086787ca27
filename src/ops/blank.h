#pragma once

#include "foveal/image.h"

namespace foveal::ops {

/// Whether a region of a frame, or with an empty one all of it, is one even colour: but for one
/// sample in 1000, which allows for noise and hot pixels, all are within 8 levels of the colour at
/// its start. Those are levels of 8 bits unless `keeps_depth`. Alpha and planes of chroma do not
/// count. A frame that is not blank mostly shows it in a few rows.
bool is_blank(const ImageView& frame, Rect region, bool keeps_depth);

/// Whether some pixels of an 8-bit frame prove that the frame, which has the size `whole`, is not
/// blank.
bool rules_out_blank(const ImageView& excerpt, Size whole);

}  // namespace foveal::ops
