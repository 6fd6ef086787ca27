#pragma once

#include "backends/onnxruntime/qnn.h"
#include "backends/onnxruntime/tensorrt.h"

namespace foveal::onnxruntime {

/// Keeps what providers compile for one model apart from what they have compiled for any other.
class ProviderCaches {
 public:
  /// `run` must outlive it.
  ProviderCaches(std::filesystem::path model, const RunOptions& run)
      : model_(std::move(model)), run_(run) {}

  /// Changes a provider's options, once they are otherwise complete.
  void apply(std::string_view word, ProviderOptions& options);

  /// Each is set once that provider has been given its options.
  std::optional<TensorRtEngines> tensorrt;
  std::optional<QnnContext> qnn;

 private:
  [[nodiscard]] ModelCache::Key key(std::string_view compiler) const;
  [[nodiscard]] std::string folder_below(const std::string& root, std::string_view option,
                                         std::string_view word) const;
  void move_openvino_cache(std::string& load_config) const;

  std::filesystem::path model_;
  const RunOptions& run_;
};

}  // namespace foveal::onnxruntime
