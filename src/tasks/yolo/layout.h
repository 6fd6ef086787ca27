#pragma once

#include <cstddef>

#include "tasks/settler.h"

namespace foveal::tasks::yolo {

/// Finds the one layout that fits the shape, the graph, the input's size and the labels, and asks
/// where there are several.
void settle_yolo_layout(Settler& settler, std::size_t index);

}  // namespace foveal::tasks::yolo
