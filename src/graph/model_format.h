#pragma once

#include <filesystem>
#include <string_view>

namespace foveal {

enum class ModelFormat { onnx, tflite, executorch, rknn, ascend, hailo, openvino };

/// As messages show it, such as "TFLite".
std::string_view name(ModelFormat format);

/// By the file's first bytes. ONNX has no mark, so it is what is left. A file that cannot be read,
/// or that is known to be no model, is `bad_model`.
ModelFormat detect_model_format(const std::filesystem::path& path);

}  // namespace foveal
