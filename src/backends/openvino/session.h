#pragma once

#include <memory>
#include "backends/backend.h"

namespace foveal::openvino {

/// `compiled` and `info` must outlive it.
std::unique_ptr<Session> open_request(const void* compiled, const ModelInfo& info,
                                      const RunOptions& options);

}  // namespace foveal::openvino
