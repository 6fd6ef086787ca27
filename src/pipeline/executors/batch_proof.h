#pragma once

// Whether a model keeps the images of a batch apart.

#include "pipeline/executors/model_runner.h"

namespace foveal {

/// `wanted` as far as the model takes it, if test frames give the same outputs together as alone.
/// Otherwise 1, with a warning.
int largest_sound_batch(ModelRunner& runner, const TensorInfo& input, int wanted);

}  // namespace foveal
