#pragma once

#include "foveal/result.h"
#include "ops/regions/polygon.h"

namespace foveal {

/// Empty for a detection that has none.
ops::Polygon corners_of(const Detection& detection);

/// Takes the four in the frame's pixels. The angle is that of the side from the last to the first.
void set_corners(Detection& detection, const ops::Polygon& corners);

}  // namespace foveal
