#pragma once

// Reduced decoding of JPEGs.

#include "foveal/io.h"
#include "foveal/preprocess.h"

namespace foveal {

/// The largest reduction up to `most` that leaves the model's picture no smaller than it was.
ChooseReduction reduction_for(const PreprocessOptions& options, int most);

/// Turns the geometry of a reduced frame's pixels into that of the frame at its full size.
Geometry at_full_size(Geometry geometry, Size full_size);

}  // namespace foveal
