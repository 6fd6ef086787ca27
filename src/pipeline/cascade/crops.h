#pragma once

// What a later model is shown of a detection.

#include <span>
#include <vector>

#include "pipeline/cascade/later_model.h"

namespace foveal {

/// A result for each detection. An oriented box is cut with its long side level. A line of text is
/// read the way up that reads best, and its corners are turned to that way.
std::vector<Later> run_on_crops(LaterModel& model, const ImageView& frame,
                                std::span<Detection* const> detections, LaterModel::Caller& caller);

}  // namespace foveal
