#pragma once

// Showing a model a stored picture, with all of its recipe's preprocessing.

#include "pipeline/executors/model_runner.h"

namespace foveal {

/// The recipe's region of a frame of this size, or one tile in the middle of that.
Rect picture_area(const Resolved& resolved, Size frame);

/// Copies of the outputs for a black frame of this size, in which an RGB picture fills that area.
std::vector<Tensor> run_picture(ModelRunner& runner, const Resolved& resolved,
                                const ImageView& picture, Size frame);

}  // namespace foveal
