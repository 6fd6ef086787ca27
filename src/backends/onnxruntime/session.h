#pragma once

#include "backends/onnxruntime/runtime.h"

namespace foveal::onnxruntime {

/// Buffers of its own for one of the threads that share `session`.
std::unique_ptr<Session> bind_buffers(OrtSession* session, const ModelInfo& info);

}  // namespace foveal::onnxruntime
