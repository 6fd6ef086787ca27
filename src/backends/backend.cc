#include "backends/backend.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "backends/onnxruntime/model.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// A kind of file that no backend of this build runs.
struct ForeignFormat {
  std::size_t offset;
  std::string_view magic;
  ErrorCode code;
  std::string_view explanation;
};

constexpr std::array kForeignFormats = std::to_array<ForeignFormat>({
    {4, "TFL3", ErrorCode::runtime_missing, "a TFLite model, and this build runs only ONNX"},
    {4, "ET12", ErrorCode::runtime_missing, "an ExecuTorch model, and this build runs only ONNX"},
    {0, "RKNN", ErrorCode::runtime_missing, "an RKNN model, and this build runs only ONNX"},
    {0, "PK\3\4", ErrorCode::bad_model,
     "a ZIP archive, such as a PyTorch checkpoint; export the model to ONNX"},
    {0, "version https://git-lfs", ErrorCode::bad_model,
     "a Git LFS pointer; get the model with `git lfs pull`"},
});

void check_format(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 32> head{};
  errno = file ? 0 : errno;
  if (file.read(head.data(), head.size()).gcount() == 0) {
    fail(ErrorCode::bad_model, "{}: cannot read the model: {}", path.string(),
         errno != 0 ? std::generic_category().message(errno) : "the file is empty");
  }
  for (const ForeignFormat& format : kForeignFormats) {
    if (std::string_view(head.data(), head.size())
            .substr(format.offset)
            .starts_with(format.magic)) {
      fail(format.code, "{} is {}", path.string(), format.explanation);
    }
  }
}

}  // namespace

std::unique_ptr<Model> load_model(const fs::path& path, const RunOptions& options) {
  if (!options.backend.empty() && options.backend != "onnxruntime") {
    fail(ErrorCode::runtime_missing, "this build has no backend '{}'; it has onnxruntime",
         options.backend);
  }
  check_format(path);
  return ort::load_model(path, options);
}

}  // namespace foveal
