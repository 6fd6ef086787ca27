#include "graph/model_format.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/fail.h"

namespace foveal {
namespace {

struct Mark {
  std::size_t offset;
  std::string_view bytes;
  ModelFormat format;
};

constexpr std::array kMarks = std::to_array<Mark>({
    {4, "TFL3", ModelFormat::tflite},
    {4, "ET1", ModelFormat::executorch},
    {0, "RKNN", ModelFormat::rknn},
    {0, "IMOD", ModelFormat::ascend},
    {0, "\1HEF", ModelFormat::hailo},
    {0, "<?xml", ModelFormat::openvino},
    {0, "<net ", ModelFormat::openvino},
});

constexpr std::array kNoModels = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\3\4", "a ZIP archive, such as a PyTorch checkpoint; export the model to ONNX"},
    {"version https://git-lfs", "a Git LFS pointer; get the model with `git lfs pull`"},
});

}  // namespace

std::string_view name(ModelFormat format) {
  switch (format) {
    case ModelFormat::tflite: return "TFLite";
    case ModelFormat::executorch: return "ExecuTorch";
    case ModelFormat::rknn: return "Rockchip RKNN";
    case ModelFormat::ascend: return "Ascend OM";
    case ModelFormat::hailo: return "Hailo HEF";
    case ModelFormat::openvino: return "OpenVINO IR";
    case ModelFormat::onnx: break;
  }
  return "ONNX";
}

ModelFormat detect_model_format(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 32> bytes{};
  errno = file ? 0 : errno;
  if (file.read(bytes.data(), bytes.size()).gcount() == 0) {
    const std::error_code cause(errno, std::generic_category());
    throw Error(ErrorCode::bad_model,
                fmt::format("{}: cannot read the model: {}", path.string(),
                            cause ? cause.message() : "the file is empty"),
                cause.value());
  }
  const std::string_view head(bytes.data(), bytes.size());
  for (const auto& [start, explanation] : kNoModels) {
    if (head.starts_with(start)) {
      fail(ErrorCode::bad_model, "{} is {}", path.string(), explanation);
    }
  }
  for (const Mark& mark : kMarks) {
    if (head.substr(mark.offset).starts_with(mark.bytes)) {
      return mark.format;
    }
  }
  return ModelFormat::onnx;
}

}  // namespace foveal
