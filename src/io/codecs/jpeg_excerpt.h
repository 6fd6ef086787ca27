#pragma once

// Decodes only the pixels of a JPEG that will be read. They are those of decoding it whole, and
// so are the errors, since all of its data is still parsed.

// The order matters: jpeglib.h needs FILE, and jerror.h numbers its codes by jpeglib.h's version.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <optional>

#include "io/codecs/error_trap.h"
#include "ops/excerpt.h"

namespace foveal {

/// For a file whose header has been read. Nothing, with the decoder untouched, unless this is
/// quicker than decoding it whole.
std::optional<Image> decode_jpeg_excerpt(jpeg_decompress_struct& jpeg, ErrorTrap& trap,
                                         const ops::Excerpt& excerpt);

}  // namespace foveal
