#pragma once

#include <mutex>
#include <string>

namespace foveal::tflite {

/// Collects what this thread writes to C's `stderr` while it lives. Other threads' writes pass.
///
/// TFLite prints a greeting there, and its reasons for refusing a model, and exports no way to
/// redirect either. With a C library other than glibc, nothing is collected.
class StderrCapture {
 public:
  explicit StderrCapture(std::string& text);
  StderrCapture(const StderrCapture&) = delete;
  StderrCapture& operator=(const StderrCapture&) = delete;
  ~StderrCapture();

 private:
  std::unique_lock<std::mutex> turn_;
};

}  // namespace foveal::tflite
