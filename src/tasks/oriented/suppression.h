#pragma once

#include <vector>
#include "tasks/detection/extras.h"

namespace foveal::tasks::oriented {

/// As Ultralytics suppresses them. The overlap is the probabilistic IoU of Murrugarra-Llerena and
/// others, and a box falls to any better one, even to one that has itself fallen.
std::vector<int> suppress_oriented(const Candidates& all, float iou, int most);

}  // namespace foveal::tasks::oriented
