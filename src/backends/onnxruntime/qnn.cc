#include "backends/onnxruntime/qnn.h"

#include <fmt/ranges.h>
#include <onnxruntime_session_options_config_keys.h>

#include <algorithm>

#include "backends/stream_capture.h"
#include "core/fail.h"
#include "graph/onnx.h"

namespace foveal::onnxruntime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHexagonLibrary = "libQnnHtp.so";
constexpr const char* kContextFile = "context.onnx";

#ifdef __x86_64__
constexpr bool kIsEmulated = true;
#else
constexpr bool kIsEmulated = false;
#endif

/// The SM8550, with a Hexagon V73. With none, the emulator fails for want of memory, or takes that
/// of an earlier model.
constexpr const char* kEmulatedSoc = "43";

/// The emulator greets on standard output as it loads, where results go.
void load_quietly(const std::string& library) {
  std::string greeting;
  const StreamCapture capture(StreamCapture::Stream::output, greeting);
  const SharedLibrary loaded(
      {.title = "QNN's library for the NPU",
       .files = {library},
       .remedy = "it belongs beside the plugin, or where run.options.backend_path says"});
}

}  // namespace

const LibrarySpec& qnn_plugin() {
  static const LibrarySpec spec{.title = "Qualcomm's plugin for ONNX Runtime",
                                .variable = "FOVEAL_QNN",
                                .files = {"libonnxruntime_providers_qnn.so"},
                                .package = "onnxruntime_qnn",
                                .remedy = "`pip install --no-deps onnxruntime-qnn`"};
  return spec;
}

bool holds_compiled_graph(const fs::path& model) {
  return std::ranges::any_of(read_onnx_graph(model).nodes, [](const GraphNode& node) {
    return node.type.ends_with("EPContext");
  });
}

PluginDevice open_qnn(const LibrarySpec& plugin, std::string_view device, int index,
                      ProviderOptions& options) {
  if (!device.empty() && device != "npu") {
    fail(ErrorCode::bad_recipe, "the provider qnn runs on the device npu, not {}", device);
  }
  if (index > 0) {
    fail(ErrorCode::device_missing, "the provider qnn has no npu:{}", index);
  }
  const fs::path folder = fs::absolute(SharedLibrary(plugin).path()).parent_path();
  const std::string& library =
      options.emplace("backend_path", folder / kHexagonLibrary).first->second;
  // The results would name the wrong hardware.
  if (options.contains("backend_type") || fs::path(library).filename() != kHexagonLibrary) {
    fail(ErrorCode::bad_recipe,
         "the provider qnn runs on the NPU alone, so it takes no backend_type, and its "
         "backend_path is a {}",
         kHexagonLibrary);
  }
  load_quietly(library);
  // Otherwise the CPU converts the inputs and the outputs.
  options.emplace("offload_graph_io_quantization", "0");
  PluginDevice found =
      find_plugin_device(plugin, kIsEmulated ? "cpu" : "npu", 0, "QNNExecutionProvider");
  if (kIsEmulated) {
    options.emplace("soc_model", kEmulatedSoc);
    found.provider.device = kEmulatedNpu;
    warn_once("qnn", "Qualcomm's NPU is emulated on this CPU, so its times mean nothing");
  }
  return found;
}

std::optional<QnnContext> QnnContext::of(ModelCache::Key key, const RunOptions& run,
                                         const ProviderOptions& options) {
  const bool has_own = std::ranges::any_of(
      run.options, [](const auto& option) { return option.first.starts_with("ep.context_"); });
  // A compiled graph no longer shows its operators or its layers.
  if (has_own || run.record_placement || run.time_operators || !run.extra_outputs.empty() ||
      holds_compiled_graph(key.model)) {
    return std::nullopt;
  }
  key.variant += fmt::format(" {} {} {}", options, run.providers,
                             written_at(options.at("backend_path")).time_since_epoch().count());
  std::optional cache = ModelCache::by_default(key);
  return cache ? std::optional(QnnContext(*std::move(cache))) : std::nullopt;
}

void QnnContext::discard() const {
  std::error_code absent;
  fs::remove(cache_.folder() / kContextFile, absent);
}

void QnnContext::load(const fs::path& model, OrtSessionOptions* session,
                      const std::function<void(const fs::path&)>& create) const {
  const fs::path compiled = cache_.folder() / kContextFile;
  const auto load_or_compile = [&] {
    if (std::error_code absent; fs::exists(compiled, absent)) {
      return create(compiled);
    }
    check(api().AddSessionConfigEntry(session, kOrtSessionOptionEpContextEnable, "1"));
    check(api().AddSessionConfigEntry(session, kOrtSessionOptionEpContextEmbedMode, "1"));
    check(
        api().AddSessionConfigEntry(session, kOrtSessionOptionEpContextFilePath, compiled.c_str()));
    create(model);
  };
  cache_.use(load_or_compile, compiled.native());
}

}  // namespace foveal::onnxruntime
