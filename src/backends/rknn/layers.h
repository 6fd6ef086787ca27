#pragma once

#include "backends/rknn/runtime.h"

namespace foveal::rknn {

/// Runs blank images through a context that was made with kTimeLayers, and reads its table.
std::vector<PlacedNode> time_layers(const Context& context, const ModelInfo& info);

}  // namespace foveal::rknn
