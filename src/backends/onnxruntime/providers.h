#pragma once

#include "backends/onnxruntime/runtime.h"
#include "ops/cuda/stream_queue.h"

namespace foveal::onnxruntime {

/// An execution provider that a session was given.
struct Provider {
  /// As ONNX Runtime calls it.
  std::string name;
  std::string device;
};

using ProviderOptions = std::map<std::string, std::string>;

/// Options as the two arrays that the C API takes.
struct OptionArrays {
  explicit OptionArrays(const ProviderOptions& options) {
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

/// Before the runtime loads: prefers a copy of it that has the provider which `run` calls for.
void choose_runtime_for(const RunOptions& run);

class ProviderCaches;

/// What the providers of one session share.
struct SessionSetup {
  OrtSessionOptions* session;
  const RunOptions& run;
  /// The first that runs on CUDA opens it, and all that do work on it.
  std::unique_ptr<ops::cuda::StreamQueue>& queue;
  ProviderCaches& caches;
};

/// Appends those that `run` names, or the one for its device, and returns them without the CPU's.
std::vector<Provider> append_providers(const SessionSetup& setup);

}  // namespace foveal::onnxruntime
