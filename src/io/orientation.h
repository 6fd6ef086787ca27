#pragma once

#include <string_view>

#include "foveal/image.h"
#include "io/bytes.h"

namespace foveal {

/// The orientation in a file's EXIF block, or else in its XMP packet, as Pillow looks for it.
/// Metadata that is absent or damaged gives 1.
int find_orientation(Bytes exif, std::string_view xmp);

/// Turns a u8 rgb or gray image, or a u16 gray one, as an EXIF orientation from 2 to 8 asks.
/// Any other number gives `image` itself.
Image turn_upright(Image image, int orientation);

}  // namespace foveal
