#pragma once

#include "backends/backend.h"
#include "pipeline/entry.h"

namespace foveal {

/// The model's one input, which must be an image of three or four axes.
const TensorInfo& image_input(const ModelInfo& model);

/// Overrides `options` with what the model fixes: size, channel count, layout and type. Throws
/// where one of the user's own `entries` contradicts it, or where its layout cannot be known.
void fit_to_model(const ModelInfo& model, const Entries& entries, PreprocessOptions& options);

}  // namespace foveal
