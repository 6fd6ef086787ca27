#pragma once

#include "backends/onnxruntime/runtime.h"

namespace foveal::onnxruntime {

/// ONNX Runtime's profiler, which reports only through a file. It must outlive its session.
class Profiler {
 public:
  explicit Profiler(OrtSessionOptions* options);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  /// Removes the file.
  ~Profiler();

  /// As Session::operator_times.
  static std::vector<PlacedNode> finish(OrtSession* session);

 private:
  std::string folder_;
};

}  // namespace foveal::onnxruntime
