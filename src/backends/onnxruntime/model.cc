#include <onnxruntime_session_options_config_keys.h>

#include <cstdlib>

#include "backends/onnxruntime/runtime.h"
#include "backends/onnxruntime/session.h"
#include "core/fail.h"

namespace foveal::onnxruntime {
namespace {

namespace fs = std::filesystem;

void require_cpu(const RunOptions& options) {
  if (!options.device.empty() && options.device != "cpu") {
    fail(ErrorCode::device_missing,
         "the device '{}' is not available: this build has no execution provider for it in ONNX "
         "Runtime {}; use the device 'cpu', or list it as a [[fallback]]",
         options.device, runtime().version);
  }
  if (!options.providers.empty() && options.providers.front() != "cpu") {
    fail(ErrorCode::runtime_missing, "this build has no execution provider '{}'; it has cpu",
         options.providers.front());
  }
  if (!options.options.empty()) {
    fail(ErrorCode::bad_recipe, "the cpu provider takes no options, but run.options has '{}'",
         options.options.begin()->first);
  }
}

GraphOptimizationLevel level_of(Optimization optimization) {
  switch (optimization) {
    case Optimization::none: return ORT_DISABLE_ALL;
    case Optimization::basic: return ORT_ENABLE_BASIC;
    case Optimization::extended: return ORT_ENABLE_EXTENDED;
    case Optimization::all: break;
  }
  return ORT_ENABLE_ALL;
}

Owned<OrtSessionOptions> session_options(const RunOptions& options) {
  auto result = create<OrtSessionOptions>(api().CreateSessionOptions);
  const auto set_flag = [&](const char* key, bool on) {
    check(api().AddSessionConfigEntry(result.get(), key, on ? "1" : "0"));
  };
  // This count includes one caller.
  check(api().SetIntraOpNumThreads(result.get(), options.threads - options.streams + 1));
  check(api().SetSessionGraphOptimizationLevel(result.get(), level_of(options.optimization)));
  set_flag(kOrtSessionOptionsConfigAllowIntraOpSpinning, options.spinning != Spinning::never);
  set_flag(kOrtSessionOptionsConfigForceSpinningStop, options.spinning == Spinning::during_run);
  for (const fs::path& library : options.custom_ops) {
    check(api().RegisterCustomOpsLibrary_V2(result.get(), library.c_str()),
          ErrorCode::runtime_missing);
  }
  return result;
}

/// Puts the runtime's commonest complaints in words that say what to do.
std::string explain_load_failure(const std::string& message) {
  const auto number_after = [&](std::string_view words) {
    const std::size_t at = message.find(words);
    return at == std::string::npos ? 0 : std::strtol(&message[at + words.size()], nullptr, 10);
  };
  const auto wanted = number_after("Unsupported model IR version: ");
  if (const auto most = number_after("max supported IR version: "); wanted > 0 && most > 0) {
    return fmt::format(
        "the model has IR version {0}, and ONNX Runtime {1} reads up to {2}; export it with "
        "ir_version={2} (in Python, set model.ir_version = {2} before onnx.save), or use a newer "
        "runtime",
        wanted, runtime().version, most);
  }
  if (message.find("Protobuf parsing failed") != std::string::npos) {
    return "the file is cut off, or is not an ONNX model";
  }
  return fmt::format("ONNX Runtime {} cannot load it: {}", runtime().version, message);
}

Owned<OrtSession> create_session(const fs::path& path, const OrtSessionOptions* options) {
  try {
    return create<OrtSession>(api().CreateSession, runtime().env, path.c_str(), options);
  } catch (const Error& error) {
    fail(ErrorCode::bad_model, "{}: {}", path.string(), explain_load_failure(error.what()));
  }
}

template <class Count, class Name, class Type>
std::vector<TensorInfo> list_tensors(const OrtSession* session, Count count, Name name, Type type) {
  std::vector<TensorInfo> tensors(get<std::size_t>(count, session));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i].name = create<char>(name, session, i, runtime().allocator).get();
    const auto any = create<OrtTypeInfo>(type, session, i);
    const auto* tensor =
        get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, any.get());
    if (tensor == nullptr) {
      fail(ErrorCode::bad_model, "'{}' is a sequence or a map; export the model with plain tensors",
           tensors[i].name);
    }
    read_type(tensor, tensors[i]);
  }
  return tensors;
}

ModelInfo read_info(const OrtSession* session) {
  const OrtApi& ort = api();
  ModelInfo info{.inputs = list_tensors(session, ort.SessionGetInputCount, ort.SessionGetInputName,
                                        ort.SessionGetInputTypeInfo),
                 .outputs = list_tensors(session, ort.SessionGetOutputCount,
                                         ort.SessionGetOutputName, ort.SessionGetOutputTypeInfo)};
  const auto metadata = create<OrtModelMetadata>(ort.SessionGetModelMetadata, session);
  char** keys = nullptr;
  const auto count = get<std::int64_t>(ort.ModelMetadataGetCustomMetadataMapKeys, metadata.get(),
                                       runtime().allocator, &keys);
  const Owned<void> list(static_cast<void*>(keys));
  for (std::int64_t i = 0; i < count; ++i) {
    const Owned<char> key(keys[i]);
    info.metadata[key.get()] = create<char>(ort.ModelMetadataLookupCustomMetadataMap,
                                            metadata.get(), runtime().allocator, key.get())
                                   .get();
  }
  return info;
}

class OrtModel final : public Model {
 public:
  OrtModel(const fs::path& path, const RunOptions& options)
      : session_(create_session(path, session_options(options).get())),
        info_(read_info(session_.get())) {}

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "onnxruntime"; }
  [[nodiscard]] std::string device() const override { return "cpu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return bind_buffers(session_.get(), info_);
  }

 private:
  Owned<OrtSession> session_;
  ModelInfo info_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  require_cpu(options);
  return std::make_unique<OrtModel>(path, options);
}

}  // namespace

const Backend& backend() {
  static const Backend instance{"onnxruntime", ModelFormat::onnx, library_spec(),
                                [] { return runtime().version; }, load};
  return instance;
}

}  // namespace foveal::onnxruntime
