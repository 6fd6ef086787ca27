#pragma once

#include "io/frame.h"
#include "io/joined_files.h"

namespace foveal {

/// Decodes a file of one image, and applies the options.
Frame decode_file(const StoredFile& file, const ReadOptions& options,
                  const ChooseReduction& choose);

/// Applies the options to an image that has been decoded.
Image apply_options(const Decoded& decoded, const ReadOptions& options);

}  // namespace foveal
