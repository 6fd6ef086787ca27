#pragma once

// TensorRT builds an engine for a model and a range of shapes, which takes minutes.

#include "backends/model_cache.h"
#include "backends/onnxruntime/providers.h"

namespace foveal::onnxruntime {

/// The engines of one model: the shapes that they are built for, and where they are kept.
class TensorRtEngines {
 public:
  /// `stated` are the provider's options so far. `key` leaves those out.
  TensorRtEngines(ModelCache::Key key, const RunOptions& run, ProviderOptions stated);

  /// Those that were stated, with the profile and the cache.
  [[nodiscard]] ProviderOptions options() const;

  /// Calls `create`, which creates a session with those options.
  void build(const std::function<void()>& create) const;

  /// After a failure to build: leaves the range of shapes to the provider from now on. Returns
  /// false if it was not Foveal that chose one.
  bool drop_profile(const Error& cause);

  /// Warns if a frame of a new shape will have to wait for an engine.
  void warn_of_late_builds() const;

  /// The session, with any engine that it builds while it runs kept in the cache too.
  [[nodiscard]] std::unique_ptr<Session> watch(std::unique_ptr<Session> session) const;

 private:
  void choose_profile(const RunOptions& run);
  void choose_cache();
  [[nodiscard]] bool has_profile() const;

  ModelCache::Key key_;
  ProviderOptions stated_;
  ProviderOptions profile_;
  /// Why a dynamic input has no profile.
  std::string hindrance_;
  std::optional<ModelCache> cache_;
  std::filesystem::path calibration_table_;
};

}  // namespace foveal::onnxruntime
