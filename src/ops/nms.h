#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "foveal/image.h"

namespace foveal::ops {

/// Greedy non-maximum suppression: the indices of at most `most` boxes, best first, none of which
/// overlaps a better one of its class by more than `iou`. With no `classes`, all are of one.
std::vector<int> suppress(std::span<const Box> boxes, std::span<const float> scores,
                          std::span<const int> classes, float iou, std::size_t most);

}  // namespace foveal::ops
