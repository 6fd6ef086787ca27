#pragma once

#include "backends/backend.h"
#include "pipeline/entry.h"

namespace foveal {

/// Where `entries` have no preset and the model's metadata says that Ultralytics exported it, puts
/// the keys that its task implies before them.
void add_ultralytics_defaults(const ModelInfo& model, Entries& entries);

}  // namespace foveal
