#pragma once

#include <memory>

#include "backends/backend.h"
#include "recipe/entry.h"

namespace foveal {

/// As `load_stages`. Refuses keys that a stage's device cannot honour, and on CUDA lowers the
/// default number of streams, each of which costs a copy of the model.
std::unique_ptr<Model> load_with_cuda_defaults(const Entries& entries, RunOptions& first,
                                               const ModelLoader& load);

/// The second keeps the GPU busy while the first reads and decodes.
inline constexpr int kUsualCudaStreams = 2;

}  // namespace foveal
