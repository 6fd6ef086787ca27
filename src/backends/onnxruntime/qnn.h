#pragma once

// Qualcomm's Hexagon NPU, through the plugin provider of PyPI's onnxruntime-qnn.

#include <functional>

#include "backends/model_cache.h"
#include "backends/onnxruntime/plugins.h"
#include "backends/onnxruntime/qnn_library.h"

namespace foveal::onnxruntime {

/// Finds the NPU, or on x86 its emulator, and completes the options. `plugin` is `qnn_plugin()` or
/// another copy.
PluginDevice open_qnn(const LibrarySpec& plugin, std::string_view device, int index,
                      ProviderOptions& options);

/// What to try when a model that loads on the CPU fails there.
inline constexpr std::string_view kQnnAdvice =
    ". Older Hexagons have no f16, and few operators in 16 bits: `foveal convert --target qnn` "
    "quantises a model, and run.options.soc_model names the chip";

/// Whether it has a node that only the provider which made it can run.
bool holds_compiled_graph(const std::filesystem::path& model);

/// The graphs that QNN compiles of one model, kept as an ONNX model that holds them.
class QnnContext {
 public:
  /// Null where nothing is to be kept. `options` are those that `open_qnn` has completed.
  static std::optional<QnnContext> of(ModelCache::Key key, const RunOptions& run,
                                      const ProviderOptions& options);

  /// Calls `create` with the model to make a session of: the compiled one if there is one, and
  /// otherwise `model`, with `session` set to save it.
  void load(const std::filesystem::path& model, OrtSessionOptions* session,
            const std::function<void(const std::filesystem::path&)>& create) const;

  /// For a model that is refused once it has compiled, which its compiled form would hide.
  void discard() const;

 private:
  explicit QnnContext(ModelCache cache) : cache_(std::move(cache)) {}

  ModelCache cache_;
};

}  // namespace foveal::onnxruntime
