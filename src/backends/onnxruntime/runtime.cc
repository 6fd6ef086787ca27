#include "backends/onnxruntime/runtime.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "backends/shared_library.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal::onnxruntime {
namespace {

/// We ask for this version of the API, whatever the headers', so that a board's older library
/// works. Call nothing that was added after it.
constexpr int kApiVersion = 16;

using TypePair = std::pair<ONNXTensorElementDataType, DType>;

constexpr std::array kTypes = std::to_array<TypePair>({
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, DType::f32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, DType::f16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, DType::f64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, DType::u8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, DType::i8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, DType::u16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, DType::i16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, DType::i32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, DType::i64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, DType::boolean},
});

void check(const OrtApi& functions, OrtStatus* status, ErrorCode code) {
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

Runtime load() {
  // Official builds report usage from the moment that they load, unless this is set.
  setenv("ORT_DISABLE_TELEMETRY", "1", /*overwrite=*/0);
  const SharedLibrary library(library_spec());
  const OrtApiBase* base = library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
  Runtime loaded{.version = base->GetVersionString()};
  loaded.api = minor_of(loaded.version) >= kApiVersion ? base->GetApi(kApiVersion) : nullptr;
  if (loaded.api == nullptr) {
    fail(ErrorCode::runtime_missing, "{} is ONNX Runtime {}, and Foveal needs 1.{} or later",
         library.path(), loaded.version, kApiVersion);
  }
  const OrtApi& functions = *loaded.api;
  constexpr ErrorCode kFailed = ErrorCode::runtime_failed;
  // Its log would repeat the errors that we report, among notes on every unused weight.
  check(functions, functions.CreateEnv(ORT_LOGGING_LEVEL_FATAL, "foveal", &loaded.env), kFailed);
  check(functions, functions.DisableTelemetryEvents(loaded.env), kFailed);
  check(functions, functions.GetAllocatorWithDefaultOptions(&loaded.allocator), kFailed);
  return loaded;
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "ONNX Runtime",
      .variable = "FOVEAL_ONNXRUNTIME",
      .files = {"libonnxruntime.so.1", "libonnxruntime.so", "libonnxruntime.so.1.*"},
      .package = "onnxruntime/capi",
      .folders = {"/usr/local/lib", "/usr/lib"},
      .remedy = "install it (for Python, `pip install onnxruntime`)"};
  return spec;
}

const Runtime& runtime() {
  static const Runtime instance = load();
  return instance;
}

void check(OrtStatus* status, ErrorCode code) { check(api(), status, code); }

void read_type(const OrtTensorTypeAndShapeInfo* from, TensorInfo& to) {
  const auto type = get<ONNXTensorElementDataType>(api().GetTensorElementType, from);
  const auto* known = std::ranges::find(kTypes, type, &TypePair::first);
  if (known == kTypes.end()) {
    fail(ErrorCode::bad_model, "'{}' has ONNX element type {}, which Foveal cannot hold", to.name,
         static_cast<int>(type));
  }
  to.dtype = known->second;
  to.shape.resize(get<std::size_t>(api().GetDimensionsCount, from));
  check(api().GetDimensions(from, to.shape.data(), to.shape.size()));
}

ONNXTensorElementDataType element_type(DType dtype) {
  return std::ranges::find(kTypes, dtype, &TypePair::second)->first;
}

}  // namespace foveal::onnxruntime
