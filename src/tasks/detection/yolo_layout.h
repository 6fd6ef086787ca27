#pragma once

#include <cstddef>
#include <cstdint>

#include "tasks/settler.h"

namespace foveal {

/// Finds the one layout that fits the shape, the graph, the input's size and the labels, and asks
/// where there are several.
void settle_yolo_layout(Settler& settler, std::size_t index, std::int64_t attributes);

}  // namespace foveal
