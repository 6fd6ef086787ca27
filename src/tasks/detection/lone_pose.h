#pragma once

// For a model that gives the key points of one object, and no box.

#include <cstdint>
#include <vector>
#include "results/fields/keypoints.h"
#include "tasks/settler.h"

namespace foveal {

/// Declares the fields, and takes the keys.
void settle_lone_pose(Settler& settler, std::int64_t points);

/// Adds the one object if the mean of its points' scores is above the threshold. Its box is around
/// the points that are. They are in the input's pixels.
void add_lone_pose(const DecodeContext& context, std::vector<Keypoint> points,
                   const Geometry& geometry, Result& result);

}  // namespace foveal
