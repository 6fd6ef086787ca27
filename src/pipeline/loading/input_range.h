#pragma once

#include <optional>

#include "backends/backend.h"
#include "recipe/entry.h"

namespace foveal {

/// The shapes that a recipe's frames can give its model's input, in batches of up to `batch`.
/// Nothing if their size has no bound. Throws for a recipe that does not suit the model.
std::optional<ShapeRange> input_range(const Entries& entries, const ModelInfo& model, int batch);

}  // namespace foveal
