#include "backends/tflite/stderr_capture.h"

#include <atomic>
#include <cstdio>

namespace foveal::tflite {

#ifdef __GLIBC__

namespace {

std::mutex capturing;
std::atomic<std::FILE*> real_stderr;
thread_local std::string* captured = nullptr;

ssize_t divert(void* /*cookie*/, const char* bytes, std::size_t size) {
  if (captured == nullptr) {
    return std::fwrite(bytes, 1, size, real_stderr);
  }
  captured->append(bytes, size);
  return size;
}

std::FILE* open_diversion() {
  std::FILE* stream = fopencookie(nullptr, "w", {.write = divert});
  if (stream != nullptr) {
    std::setvbuf(stream, nullptr, _IONBF, 0);
  }
  return stream;
}

}  // namespace

StderrCapture::StderrCapture(std::string& text) : turn_(capturing) {
  // Never closed, because another thread may have just read `stderr`.
  static std::FILE* const diversion = open_diversion();
  real_stderr = stderr;
  captured = &text;
  stderr = diversion != nullptr ? diversion : stderr;
}

StderrCapture::~StderrCapture() {
  stderr = real_stderr;
  captured = nullptr;
}

#else

StderrCapture::StderrCapture(std::string& /*text*/) {}
StderrCapture::~StderrCapture() = default;

#endif

}  // namespace foveal::tflite
