#pragma once

#include "core/shared_library.h"

namespace foveal::onnxruntime {

/// The plugin for Qualcomm's NPU.
const LibrarySpec& qnn_plugin();

}  // namespace foveal::onnxruntime
