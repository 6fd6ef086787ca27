// Two disguises for real libraries.
//
// As ONNX Runtime, it is $REAL_RUNTIME with the version $STAND_IN_VERSION and with the providers
// that no machine here has. Those take no node, and write what they were given to $STAND_IN_LOG.
// With $STAND_IN_GPU, CUDA and TensorRT take all nodes, as stand_in_gpu.cc describes.
//
// As a plugin, it is $REAL_PLUGIN on a box whose CPU is Intel's, which OpenVINO's plugin insists
// on, and passes for an NPU if $STAND_IN_NPU is set.

#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

#include "stand_in_gpu.h"

#define EXPORTED extern "C" [[gnu::visibility("default")]]

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): these names are the
// runtime's.

struct NotedOptions {
  std::string text;
  void* stream = nullptr;
};
struct OrtCUDAProviderOptionsV2 : NotedOptions {};
struct OrtTensorRTProviderOptionsV2 : NotedOptions {};
struct OrtCANNProviderOptions : NotedOptions {};

namespace {

OrtApi table;

constexpr std::string_view kKnownOptions =
    " arena_extend_strategy device_id dump_om_model enable_cuda_graph gpu_mem_limit "
    "has_user_compute_stream trt_cuda_graph_enable trt_engine_cache_enable trt_engine_cache_path "
    "trt_fp16_enable trt_int8_calibration_table_name trt_max_workspace_size "
    "trt_profile_max_shapes trt_profile_min_shapes trt_profile_opt_shapes use_tf32 ";

template <class Function>
Function* from_library(const char* variable, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(std::getenv(variable), RTLD_NOW), name));
}

OrtStatus* note(const std::string& event) {
  std::ofstream(std::getenv("STAND_IN_LOG"), std::ios::app) << event << '\n';
  const char* fault = std::getenv("STAND_IN_FAULT");
  return fault != nullptr ? table.CreateStatus(ORT_FAIL, fault) : nullptr;
}

std::string spell(const char* const* keys, const char* const* values, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    text += std::string(" ") + keys[i] + '=' + values[i];
  }
  return text;
}

template <class Options>
struct Provider {
  static inline const char* name = nullptr;

  static OrtStatus* create(Options** created) noexcept {
    *created = new Options{{name}};  // NOLINT(bugprone-unhandled-exception-at-new)
    return nullptr;
  }
  static OrtStatus* update(Options* options, const char* const* keys, const char* const* values,
                           std::size_t count) noexcept {
    for (std::size_t i = 0; i < count; ++i) {
      const std::string key = keys[i];
      if (kKnownOptions.find(' ' + key + ' ') == std::string_view::npos) {
        return table.CreateStatus(ORT_FAIL, ("Unknown provider option: " + key).c_str());
      }
    }
    *options = {{options->text + spell(keys, values, count)}};
    return nullptr;
  }
  static OrtStatus* set_pointer(Options* options, const char* key, void* value) noexcept {
    options->stream = std::string(key) == "user_compute_stream" ? value : nullptr;
    return nullptr;
  }
  static OrtStatus* append(OrtSessionOptions* session, const Options* options) noexcept {
    if (options->stream != nullptr) {
      expect_gpu_session(session, name, options->text, options->stream);
    }
    return note(options->text);
  }
  static void release(Options* options) noexcept { delete options; }

  Provider(const char* word, auto& to_create, auto& to_update, auto& to_append, auto& to_release) {
    name = word;
    to_create = create;
    to_update = update;
    to_append = append;
    to_release = release;
  }
};

void add_providers() {
  table.GetAvailableProviders = [](char*** names, int* count) noexcept -> OrtStatus* {
    static std::array all{"CUDAExecutionProvider", "TensorrtExecutionProvider",
                          "CANNExecutionProvider", "VSINPUExecutionProvider",
                          "TIDLExecutionProvider", "XnnpackExecutionProvider"};
    *names = const_cast<char**>(all.data());
    *count = all.size();
    return nullptr;
  };
  table.ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  const Provider<OrtCUDAProviderOptionsV2> cuda(
      "cuda", table.CreateCUDAProviderOptions, table.UpdateCUDAProviderOptions,
      table.SessionOptionsAppendExecutionProvider_CUDA_V2, table.ReleaseCUDAProviderOptions);
  const Provider<OrtTensorRTProviderOptionsV2> tensorrt(
      "tensorrt", table.CreateTensorRTProviderOptions, table.UpdateTensorRTProviderOptions,
      table.SessionOptionsAppendExecutionProvider_TensorRT_V2,
      table.ReleaseTensorRTProviderOptions);
  const Provider<OrtCANNProviderOptions> cann(
      "cann", table.CreateCANNProviderOptions, table.UpdateCANNProviderOptions,
      table.SessionOptionsAppendExecutionProvider_CANN, table.ReleaseCANNProviderOptions);
  table.UpdateCUDAProviderOptionsWithValue = decltype(cuda)::set_pointer;
  table.UpdateTensorRTProviderOptionsWithValue = decltype(tensorrt)::set_pointer;
  table.SessionOptionsAppendExecutionProvider =
      [](OrtSessionOptions*, const char* name, const char* const* keys, const char* const* values,
         std::size_t count) noexcept { return note(name + spell(keys, values, count)); };
}

const OrtApi* get_table(std::uint32_t /*version*/) noexcept { return &table; }

}  // namespace

EXPORTED const OrtApiBase* OrtGetApiBase() noexcept {
  static const OrtApiBase kBase{
      get_table, []() noexcept -> const char* { return std::getenv("STAND_IN_VERSION"); }};
  table = *from_library<decltype(OrtGetApiBase)>("REAL_RUNTIME", "OrtGetApiBase")()->GetApi(
      ORT_API_VERSION);
  add_providers();
  if (std::getenv("STAND_IN_GPU") != nullptr) {
    add_gpu(table);
  }
  if (std::getenv("STAND_IN_NPU") != nullptr) {
    table.HardwareDevice_Type = [](const OrtHardwareDevice*) noexcept {
      return OrtHardwareDeviceType_NPU;
    };
  }
  return &kBase;
}

EXPORTED OrtStatus* OrtSessionOptionsAppendExecutionProvider_VSINPU(
    OrtSessionOptions* /*session*/) {
  return note("vsinpu");
}

struct TidlOptions {
  std::array<std::array<std::array<char, 512>, 2>, 24> pairs;
  int count;
};

EXPORTED OrtStatus* OrtSessionOptionsInitialize_Tidl(TidlOptions* options) {
  *options = {};
  return note("initialize");
}

EXPORTED OrtStatus* OrtSessionOptionsSet_Tidl(TidlOptions* options, const char* key,
                                              const char* value) {
  ++options->count;
  return note("set" + spell(&key, &value, 1));
}

EXPORTED OrtStatus* OrtSessionOptionsAppendExecutionProvider_Tidl(OrtSessionOptions* /*session*/,
                                                                  const TidlOptions* options) {
  return note("tidl " + std::to_string(options->count));
}

EXPORTED OrtStatus* CreateEpFactories(const char* name, const OrtApiBase* base,
                                      const OrtLogger* logger, OrtEpFactory** factories,
                                      std::size_t most, std::size_t* count) {
  static OrtApi on_intel = *base->GetApi(ORT_API_VERSION);
  on_intel.HardwareDevice_VendorId = [](const OrtHardwareDevice*) noexcept { return 0x8086U; };
  static const OrtApiBase kBase{[](std::uint32_t) noexcept -> const OrtApi* { return &on_intel; },
                                base->GetVersionString};
  return from_library<decltype(CreateEpFactories)>("REAL_PLUGIN", "CreateEpFactories")(
      name, &kBase, logger, factories, most, count);
}

EXPORTED OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  return from_library<decltype(ReleaseEpFactory)>("REAL_PLUGIN", "ReleaseEpFactory")(factory);
}

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
