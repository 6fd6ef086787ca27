#pragma once

#include "backends/rknn/runtime.h"

namespace foveal::rknn {

/// How a model's tensors lie in the NPU's memory, in the order of ModelInfo.
struct Bindings {
  /// Each is NHWC.
  std::vector<Attributes> inputs;
  /// Each is NC1HWC2, or else dense in the model's own shape.
  std::vector<Attributes> outputs;
};

/// Gives the context buffers that the NPU reads and writes in place.
std::unique_ptr<Session> bind_buffers(std::unique_ptr<Context> context, const Bindings& bindings,
                                      const ModelInfo& info);

}  // namespace foveal::rknn
