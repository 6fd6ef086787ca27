#pragma once

#include <cstdio>
#include <mutex>
#include <string>

namespace foveal {

/// Collects what this thread writes to C's `stdout` or `stderr` while it lives. Other threads'
/// writes pass. It is for runtimes that print, and export no way to redirect that. With a C library
/// other than glibc, nothing is collected.
class StreamCapture {
 public:
  enum class Stream { output, error };

  StreamCapture(Stream stream, std::string& text);
  StreamCapture(const StreamCapture&) = delete;
  StreamCapture& operator=(const StreamCapture&) = delete;
  ~StreamCapture();

 private:
  std::unique_lock<std::mutex> turn_;
  Stream stream_;
};

}  // namespace foveal
