#include "backends/onnxruntime/built_ins.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace foveal::onnxruntime {
namespace {

/// For providers with a struct of options, and the functions to handle it.
template <class Options, auto kCreate, auto kUpdate, auto kAppend, auto kRelease,
          auto kSetPointer = nullptr>
void append_with_struct(const BuiltIn& /*provider*/, OrtSessionOptions* session,
                        const ProviderOptions& options, void* stream) {
  const auto release = [](Options* object) { (api().*kRelease)(object); };
  const std::unique_ptr<Options, decltype(release)> object(get<Options*>(api().*kCreate));
  const OptionArrays arrays(options);
  check((api().*kUpdate)(object.get(), arrays.keys.data(), arrays.values.data(), options.size()));
  // The texts would reset it, so it comes after them.
  if constexpr (requires { api().*kSetPointer; }) {
    check((api().*kSetPointer)(object.get(), "user_compute_stream", stream));
  }
  check((api().*kAppend)(session, object.get()));
}

void append_by_name(const BuiltIn& provider, OrtSessionOptions* session,
                    const ProviderOptions& options, void* /*stream*/) {
  // Older runtimes know only the short names.
  const std::string name(provider.word == "xnnpack"
                             ? "XNNPACK"
                             : provider.name.substr(0, provider.name.find("Execution")));
  const OptionArrays arrays(options);
  check(api().SessionOptionsAppendExecutionProvider(session, name.c_str(), arrays.keys.data(),
                                                    arrays.values.data(), options.size()));
}

void append_vsinpu(const BuiltIn& /*provider*/, OrtSessionOptions* session,
                   const ProviderOptions& options, void* /*stream*/) {
  if (!options.empty()) {
    fail(ErrorCode::bad_recipe, "it takes no options, but run.options has '{}'",
         options.begin()->first);
  }
  check(runtime().library.function<OrtStatus*(OrtSessionOptions*)>(
      "OrtSessionOptionsAppendExecutionProvider_VSINPU")(session));
}

void append_tidl(const BuiltIn& /*provider*/, OrtSessionOptions* session,
                 const ProviderOptions& options, void* /*stream*/) {
  if (!options.contains("artifacts_folder")) {
    fail(ErrorCode::bad_recipe, "it needs run.options.artifacts_folder");
  }
  const SharedLibrary& library = runtime().library;
  // TI's struct takes 24 KiB in the releases so far, and only TI's functions touch it.
  std::vector<std::byte> room(256 << 10);
  check(library.function<OrtStatus*(void*)>("OrtSessionOptionsInitialize_Tidl")(room.data()));
  const auto set =
      library.function<OrtStatus*(void*, const char*, const char*)>("OrtSessionOptionsSet_Tidl");
  for (const auto& [key, value] : options) {
    check(set(room.data(), key.c_str(), value.c_str()));
  }
  check(library.function<OrtStatus*(OrtSessionOptions*, void*)>(
      "OrtSessionOptionsAppendExecutionProvider_Tidl")(session, room.data()));
}

constexpr std::array kBuiltIns = std::to_array<BuiltIn>({
    {"cuda", "CUDAExecutionProvider", "cuda", true, "/dev/nvidiactl", "PyPI's onnxruntime-gpu",
     append_with_struct<
         OrtCUDAProviderOptionsV2, &OrtApi::CreateCUDAProviderOptions,
         &OrtApi::UpdateCUDAProviderOptions, &OrtApi::SessionOptionsAppendExecutionProvider_CUDA_V2,
         &OrtApi::ReleaseCUDAProviderOptions, &OrtApi::UpdateCUDAProviderOptionsWithValue>},
    {"tensorrt", "TensorrtExecutionProvider", "cuda", true, "/dev/nvidiactl",
     "PyPI's onnxruntime-gpu",
     append_with_struct<OrtTensorRTProviderOptionsV2, &OrtApi::CreateTensorRTProviderOptions,
                        &OrtApi::UpdateTensorRTProviderOptions,
                        &OrtApi::SessionOptionsAppendExecutionProvider_TensorRT_V2,
                        &OrtApi::ReleaseTensorRTProviderOptions,
                        &OrtApi::UpdateTensorRTProviderOptionsWithValue>},
    {"cann", "CANNExecutionProvider", "npu", true, "/dev/davinci_manager",
     "PyPI's onnxruntime-cann",
     append_with_struct<OrtCANNProviderOptions, &OrtApi::CreateCANNProviderOptions,
                        &OrtApi::UpdateCANNProviderOptions,
                        &OrtApi::SessionOptionsAppendExecutionProvider_CANN,
                        &OrtApi::ReleaseCANNProviderOptions>},
    {"vsinpu", "VSINPUExecutionProvider", "npu", false, "/dev/galcore", "the board maker's",
     append_vsinpu},
    {"tidl", "TIDLExecutionProvider", "npu", false, "", "that of TI's TIDL 11.02.16 or later",
     append_tidl},
    {"xnnpack", "XnnpackExecutionProvider", "cpu", false, "", "one built with --use_xnnpack",
     append_by_name},
    {"openvino", "OpenVINOExecutionProvider", "", false, "", "PyPI's onnxruntime-openvino",
     append_by_name},
});

}  // namespace

bool BuiltIn::is_available() const {
  char** names = nullptr;
  const int count = get<int>(api().GetAvailableProviders, &names);
  const bool found = std::ranges::count(std::span(names, count), name) > 0;
  check(api().ReleaseAvailableProviders(names, count));
  return found;
}

std::span<const BuiltIn> all_built_ins() { return kBuiltIns; }

}  // namespace foveal::onnxruntime
