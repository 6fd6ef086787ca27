#pragma once

#include <array>

#include "foveal/image.h"

namespace foveal::ops {

/// One pixel of any frame that the preprocessor takes, computed plainly.
std::array<int, 3> rgb_at(const ImageView& frame, int x, int y, bool keep_depth);

}  // namespace foveal::ops
