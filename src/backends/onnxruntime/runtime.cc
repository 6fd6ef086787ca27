#include "backends/onnxruntime/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/fail.h"
#include "core/own_files.h"
#include "core/shared_library.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/onnx.h"

namespace foveal::onnxruntime {
namespace {

/// A board's library may be this old. Check `api_version` before calling what came later.
constexpr int kOldestApi = 16;
constexpr int kNewestApi = 24;
static_assert(ORT_API_VERSION >= kNewestApi, "Foveal needs the headers of ONNX Runtime 1.24");

thread_local LogCapture* capture = nullptr;

void take_log_line(void* /*state*/, OrtLoggingLevel /*level*/, const char* /*category*/,
                   const char* /*logger*/, const char* /*location*/, const char* message) {
  if (capture != nullptr) {
    capture->lines.emplace_back(message);
  }
}

void check_with(const OrtApi& functions, OrtStatus* status, ErrorCode code) {
  if (status != nullptr) {
    const std::string message(trim(functions.GetErrorMessage(status)));
    functions.ReleaseStatus(status);
    throw Error(code, message);
  }
}

int minor_of(const std::string& version) {
  int major = 0;
  char dot = 0;
  int minor = 0;
  std::istringstream(version) >> major >> dot >> minor;
  return minor;
}

SharedLibrary open_library(std::string_view beside) {
  LibrarySpec spec = library_spec();
  if (const std::string copy = beside.empty() ? "" : find_copy_with(beside); !copy.empty()) {
    spec.files = {copy};
  }
  return SharedLibrary(spec);
}

Runtime load(std::string_view beside) {
  // Official builds report usage from the moment that they load, unless this is set.
  setenv("ORT_DISABLE_TELEMETRY", "1", /*overwrite=*/0);
  Runtime loaded{open_library(beside)};
  const OrtApiBase* base = loaded.library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
  loaded.version = base->GetVersionString();
  loaded.api_version = std::min(minor_of(loaded.version), kNewestApi);
  loaded.api = loaded.api_version >= kOldestApi ? base->GetApi(loaded.api_version) : nullptr;
  if (loaded.api == nullptr) {
    fail(ErrorCode::runtime_missing, "{} is ONNX Runtime {}, and Foveal needs 1.{} or later",
         loaded.library.path(), loaded.version, kOldestApi);
  }
  const OrtApi& functions = *loaded.api;
  constexpr ErrorCode kFailed = ErrorCode::runtime_failed;
  check_with(functions,
             functions.CreateEnvWithCustomLogger(take_log_line, nullptr, ORT_LOGGING_LEVEL_ERROR,
                                                 "foveal", &loaded.env),
             kFailed);
  check_with(functions, functions.DisableTelemetryEvents(loaded.env), kFailed);
  check_with(functions, functions.GetAllocatorWithDefaultOptions(&loaded.allocator), kFailed);
  return loaded;
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "ONNX Runtime",
      .variable = "FOVEAL_ONNXRUNTIME",
      .files = {"libonnxruntime.so.1", "libonnxruntime.so", "libonnxruntime.so.1.*"},
      .package = "onnxruntime/capi",
      .folders = {"/usr/local/lib", "/usr/lib", own_folder() / "onnxruntime-*/capi"},
      .remedy = "install it (for Python, `pip install onnxruntime`)"};
  return spec;
}

std::string find_copy_with(std::string_view beside) {
  for (const std::filesystem::path candidate : library_candidates(library_spec())) {
    std::error_code absent;
    if (candidate.has_parent_path() &&
        std::filesystem::exists(candidate.parent_path() / beside, absent)) {
      return candidate;
    }
  }
  return "";
}

const Runtime& runtime(std::string_view beside) {
  static const Runtime instance = load(beside);
  return instance;
}

LogCapture::LogCapture() { capture = this; }
LogCapture::~LogCapture() { capture = nullptr; }

void check(OrtStatus* status, ErrorCode code) { check_with(api(), status, code); }

void read_type(const OrtTensorTypeAndShapeInfo* from, TensorInfo& to) {
  const auto type = get<ONNXTensorElementDataType>(api().GetTensorElementType, from);
  const std::optional known = onnx_dtype(type);
  if (!known) {
    fail(ErrorCode::bad_model, "'{}' has ONNX element type {}, which Foveal cannot hold", to.name,
         static_cast<int>(type));
  }
  to.dtype = *known;
  to.shape.resize(get<std::size_t>(api().GetDimensionsCount, from));
  check(api().GetDimensions(from, to.shape.data(), to.shape.size()));
}

TensorView view_of(OrtValue* value) {
  TensorInfo tensor;
  read_type(create<OrtTensorTypeAndShapeInfo>(api().GetTensorTypeAndShape, value).get(), tensor);
  return TensorView::dense(get<void*>(api().GetTensorMutableData, value), tensor.dtype,
                           std::move(tensor.shape));
}

Owned<OrtValue> value_over(const TensorView& tensor, const OrtMemoryInfo* place) {
  return create<OrtValue>(api().CreateTensorWithDataAsOrtValue, place, tensor.data,
                          byte_count(tensor), tensor.shape.data(), tensor.shape.size(),
                          static_cast<ONNXTensorElementDataType>(onnx_code(tensor.dtype)));
}

}  // namespace foveal::onnxruntime
