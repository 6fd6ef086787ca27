#pragma once

// A recipe's [preprocess] table, completed for its model.

#include <string_view>

#include "pipeline/settings.h"

namespace foveal {

/// Completes and checks the preprocessing, with what `model` fixes if it is not null. For a model
/// that takes whole frames, it is what that model's graph does.
PreprocessOptions resolve_preprocess(const Entries& given, const ModelInfo* model);

/// Where to preprocess for a model that runs on `model_device`. Unless the recipe says, that is on
/// the model's GPU if it is CUDA's and there are kernels for the job.
Device place_preprocessing(const Settings& settings, PreprocessOptions resolved, bool is_baked,
                           std::string_view model_device);

/// Throws, as a missing runtime or device, unless the kernels can run there.
void require_device(Device device);

}  // namespace foveal
