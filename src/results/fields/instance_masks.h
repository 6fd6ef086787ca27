#pragma once

#include <array>
#include <span>
#include "foveal/result.h"
#include "ops/regions/region.h"

namespace foveal {

/// Throws `bad_argument` for a detection that has no mask.
ops::RegionView runs_of(const Detection& detection);

/// Empty for a detection that has no mask, or an empty one.
std::span<const std::array<int, 2>> polygon_of(const Detection& detection);

/// Takes pixels of the frame, and works out the area and the polygon.
void set_mask(Detection& detection, ops::RegionView mask);

}  // namespace foveal
