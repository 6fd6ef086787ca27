#include <onnxruntime_session_options_config_keys.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>

#include "backends/onnxruntime/built_ins.h"
#include "backends/onnxruntime/caches.h"
#include "backends/onnxruntime/cuda.h"
#include "backends/onnxruntime/placement.h"
#include "backends/onnxruntime/session.h"
#include "core/fail.h"
#include "core/text.h"
#include "graph/onnx.h"
#include "io/files.h"

namespace foveal::onnxruntime {
namespace {

namespace fs = std::filesystem;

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
    check(api().RegisterCustomOpsLibrary_V2(result.get(), fs::absolute(library).c_str()),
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
  const bool lacks_operator = message.find("is not a registered function/op") != std::string::npos;
  return fmt::format(
      "ONNX Runtime {} cannot load it: {}{}", runtime().version, message,
      lacks_operator ? "; if it is a custom operator, name its library in run.custom_ops" : "");
}

Owned<OrtSession> create_session(const fs::path& path, OrtSessionOptions* options,
                                 const RunOptions& run) {
  // An older runtime would not find the external weights of a model that comes from memory.
  const bool is_instrumented =
      (run.record_placement && runtime().api_version >= 22) || !run.extra_outputs.empty();
  const std::string changed = is_instrumented ? instrument_onnx(path, run.extra_outputs) : "";
  try {
    if (!is_instrumented) {
      return create<OrtSession>(api().CreateSession, runtime().env, path.c_str(), options);
    }
    check(api().AddSessionConfigEntry(options,
                                      kOrtSessionOptionsModelExternalInitializersFileFolderPath,
                                      fs::absolute(path).parent_path().c_str()));
    return create<OrtSession>(api().CreateSessionFromArray, runtime().env, changed.data(),
                              changed.size(), options);
  } catch (const Error& error) {
    fail(ErrorCode::bad_model, "{}: {}", path.string(), explain_load_failure(error.what()));
  }
}

/// What loads on the CPU alone is a sound model, so its failure was a provider's.
[[noreturn]] void blame(const Error& error, const fs::path& path, const RunOptions& run,
                        const Provider& provider) {
  if (holds_compiled_graph(path)) {
    fail(ErrorCode::device_missing, "{}; it may be compiled for another chip", error.what());
  }
  create_session(path, session_options(run).get(), run);
  fail(ErrorCode::device_missing, "{}; it loads on the CPU, so the fault is the provider's{}",
       error.what(), provider.name.starts_with("QNN") ? kQnnAdvice : "");
}

/// Quantising a tensor is no part of a model's work.
bool computes(const PlacedNode& node) { return !node.type.ends_with("uantizeLinear"); }

/// An NPU is named as the device however little it takes, and one with no dynamic shapes may take
/// next to nothing.
void warn_of_rest(const Provider& first, std::span<const PlacedNode> nodes) {
  const auto left = std::ranges::count_if(
      nodes, [](const PlacedNode& node) { return node.device == "cpu" && computes(node); });
  if (left > 0 && first.device.ends_with("npu")) {
    warn(fmt::format("{} leaves {} to the CPU; `foveal inspect` shows which", first.name,
                     counted(left, "operator")));
  }
}

/// The device of the first provider that got nodes, which must be the one that was asked for.
std::string device_in_use(std::span<const Provider> providers, std::span<const PlacedNode> nodes) {
  if (providers.empty()) {
    return "cpu";
  }
  if (nodes.empty()) {
    warn(fmt::format("ONNX Runtime does not tell whether {} runs any operator",
                     providers.front().name));
    return providers.front().device;
  }
  const auto is_used = [&](const Provider& provider) {
    return std::ranges::any_of(nodes, [&](const PlacedNode& node) {
      return node.provider == provider.name && computes(node);
    });
  };
  const auto first = std::ranges::find_if(providers, is_used);
  if (first == providers.end() || first->device != providers.front().device) {
    fail(ErrorCode::device_missing, "{} runs none of the model's operators",
         providers.front().name);
  }
  for (auto idle = providers.begin(); idle != first; ++idle) {
    warn(fmt::format("{} runs none of the model's operators, so {} has them", idle->name,
                     first->name));
  }
  warn_of_rest(*first, nodes);
  return first->device;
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

/// On CUDA, the stream belongs to the runtime's session, so each Session has one of its own.
class OrtModel final : public Model {
 public:
  OrtModel(const fs::path& path, RunOptions run)
      : run_(std::move(run)),
        path_(fs::absolute(path)),
        written_(written_at(path_)),
        caches_(path_, run_) {
    if (run_.time_operators) {
      profiles_.emplace();
    }
    while (!try_first_instance(path)) {
      first_.queue.reset();
    }
    info_ = read_info(first_.session.get());
    if (caches_.tensorrt) {
      caches_.tensorrt->warn_of_late_builds();
    }
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "onnxruntime"; }
  [[nodiscard]] std::string device() const override { return device_; }
  [[nodiscard]] std::vector<PlacedNode> placement() const override { return placement_; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    if (device_ != "cuda") {
      return bind_buffers(first_.session.get(), info_);
    }
    std::unique_ptr<Session> session = bind_on_gpu(next_instance(), info_, run_.cuda);
    return caches_.tensorrt ? caches_.tensorrt->watch(std::move(session)) : std::move(session);
  }

 private:
  /// False if it is worth another try with the options that the providers get now.
  bool try_first_instance(const fs::path& path) {
    const Owned<OrtSessionOptions> options = session_options(run_);
    const std::vector providers = append_providers({options.get(), run_, first_.queue, caches_});
    std::optional<PlacementRecorder> recorder;
    if (run_.record_placement || !providers.empty()) {
      recorder.emplace(options.get());
    }
    try {
      start(first_, path, options.get());
    } catch (const Error& error) {
      if (providers.empty()) {
        throw;
      }
      if (caches_.tensorrt && caches_.tensorrt->drop_profile(error)) {
        return false;
      }
      blame(error, path, run_, providers.front());
    }
    if (recorder) {
      placement_ = recorder->nodes(first_.session.get(), providers);
    }
    try {
      device_ = device_in_use(providers, placement_);
    } catch (const Error&) {
      if (caches_.qnn) {
        caches_.qnn->discard();
      }
      throw;
    }
    return true;
  }

  void start(Instance& instance, const fs::path& path, OrtSessionOptions* options) const {
    if (profiles_) {
      const fs::path prefix = profiles_->path() / fmt::format("run{}", instances_++);
      check(api().EnableProfiling(options, prefix.c_str()));
    }
    std::optional<ops::cuda::Gpu::Current> current;
    if (instance.queue) {
      current.emplace(instance.queue->gpu());
    }
    const auto create = [&](const fs::path& file) {
      instance.session = create_session(file, options, run_);
    };
    if (caches_.tensorrt) {
      caches_.tensorrt->build([&] { create(path); });
    } else if (caches_.qnn) {
      caches_.qnn->load(path, options, create);
    } else {
      create(path);
    }
  }

  [[nodiscard]] Instance next_instance() const {
    const std::scoped_lock lock(mutex_);
    if (first_.session) {
      return std::move(first_);
    }
    if (written_at(path_) != written_) {
      fail(ErrorCode::bad_model, "{} has changed since it was loaded; load the recipe again",
           path_.string());
    }
    Instance instance;
    const Owned<OrtSessionOptions> options = session_options(run_);
    append_providers({options.get(), run_, instance.queue, caches_});
    try {
      start(instance, path_, options.get());
    } catch (const Error& error) {
      fail(ErrorCode::runtime_failed,
           "{}; each stream has its own copy of the model on the GPU, so fewer may fit",
           error.what());
    }
    return instance;
  }

  RunOptions run_;
  fs::path path_;
  fs::file_time_type written_;
  mutable ProviderCaches caches_;
  /// The sessions write there until they are gone.
  std::optional<ScratchFolder> profiles_;
  mutable std::mutex mutex_;
  mutable Instance first_;
  mutable int instances_ = 0;
  ModelInfo info_;
  std::vector<PlacedNode> placement_;
  std::string device_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  choose_runtime_for(options);
  return std::make_unique<OrtModel>(path, options);
}

/// It is exported as x * sigmoid(x).
bool has_silu(const Graph& graph) {
  std::set<std::vector<int>> pairs;
  for (const GraphNode& node : graph.nodes) {
    if (node.type == "Sigmoid" && node.inputs.size() == 1 && node.outputs.size() == 1) {
      pairs.insert(std::vector{node.inputs[0], node.outputs[0]});
      pairs.insert(std::vector{node.outputs[0], node.inputs[0]});
    } else if (node.type == "Mul" && pairs.contains(node.inputs)) {
      return true;
    }
  }
  return false;
}

/// Its providers, and then fewer rewrites of the graph: those that are left out help some models
/// and releases, and slows others.
std::vector<RunKeys> variants(const fs::path& model) {
  std::vector<RunKeys> found;
  for (const BuiltIn& provider : all_built_ins()) {
    if (provider.is_available()) {
      found.push_back({{"run.provider", std::string(provider.word)}});
    }
  }
  found.push_back({{"run.provider", "cpu"}});
  if (has_silu(read_onnx_graph(model))) {
    found.push_back({{"run.options.optimization.disable_specified_optimizers", "QuickGeluFusion"}});
  }
  found.push_back({{"run.optimization", "extended"}});
  return found;
}

}  // namespace

const Backend& backend() {
  static const Backend instance{.name = "onnxruntime",
                                .formats = {ModelFormat::onnx},
                                .library = library_spec(),
                                .version = [] { return runtime().version; },
                                .load = load,
                                .suits =
                                    [](const fs::path&, const RunOptions& run) {
                                      return run.precision == Precision::f32 ||
                                             !run.providers.empty();
                                    },
                                .variants = variants};
  return instance;
}

}  // namespace foveal::onnxruntime
