#include "backends/tflite/runtime.h"

namespace foveal::tflite {
namespace c {
namespace {

Api load() {
  const SharedLibrary library(library_spec());
  Api api{};
#define FOVEAL_LOAD(name, ...) api.name = library.function<__VA_ARGS__>("TfLite" #name);
  FOVEAL_TFLITE_FUNCTIONS(FOVEAL_LOAD)
  // Releases from before GetFlags may return XNNPACK's options in registers.
  api.has_xnnpack = library.has("TfLiteXNNPackDelegateGetFlags") &&
                    library.has("TfLiteInterpreterModifyGraphWithDelegate");
  if (api.has_xnnpack) {
    FOVEAL_TFLITE_XNNPACK_FUNCTIONS(FOVEAL_LOAD)
  }
#undef FOVEAL_LOAD
  if (const char* name = "TfLiteInterpreterOptionsSetTelemetryProfiler"; library.has(name)) {
    api.set_profiler = library.function<void(Options*, Profiler*)>(name);
  }
  return api;
}

}  // namespace
}  // namespace c

const LibrarySpec& library_spec() {
  // LiteRT-LM's is the one wheel of Google's that exports this API.
  static const LibrarySpec spec{
      .title = "TensorFlow Lite's C API",
      .variable = "FOVEAL_TFLITE",
      .files = {"libtensorflow-lite.so", "libtensorflowlite_c.so", "libtensorflow-lite.so.*",
                "libtensorflowlite_c.so.*", "liblitert-lm.so"},
      .package = "litert_lm",
      .folders = {"/usr/local/lib", "/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu"},
      .remedy = "install the board's TensorFlow Lite (for Python, `pip install litert-lm-api`)"};
  return spec;
}

const c::Api& api() {
  static const c::Api instance = c::load();
  return instance;
}

}  // namespace foveal::tflite
