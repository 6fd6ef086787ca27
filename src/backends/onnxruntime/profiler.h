#pragma once

#include "backends/onnxruntime/runtime.h"

namespace foveal::onnxruntime {

/// As Session::operator_times. The runtime's profiler reports only through a file.
std::vector<PlacedNode> end_profiling(OrtSession* session);

}  // namespace foveal::onnxruntime
