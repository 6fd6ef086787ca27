#include "backends/stream_capture.h"

#include <atomic>

namespace foveal {

#ifdef __GLIBC__

namespace {

std::mutex capturing;
thread_local std::string* captured = nullptr;

/// Takes the place of one stream. It is never closed, because another thread may have just read the
/// variable.
struct Diversion {
  explicit Diversion(std::FILE*& diverted)
      : variable(diverted), stream(fopencookie(this, "w", {.write = write})) {
    if (stream != nullptr) {
      std::setvbuf(stream, nullptr, _IONBF, 0);
    }
  }

  static ssize_t write(void* self, const char* bytes, std::size_t size) {
    if (captured != nullptr) {
      captured->append(bytes, size);
      return size;
    }
    std::FILE* passed_to = static_cast<Diversion*>(self)->real;
    const std::size_t written = std::fwrite(bytes, 1, size, passed_to);
    return std::fflush(passed_to) == 0 ? written : 0;
  }

  std::FILE*& variable;
  std::FILE* stream;
  std::atomic<std::FILE*> real;
};

Diversion& diversion_of(StreamCapture::Stream stream) {
  static Diversion output(stdout);
  static Diversion error(stderr);
  return stream == StreamCapture::Stream::output ? output : error;
}

}  // namespace

StreamCapture::StreamCapture(Stream stream, std::string& text) : turn_(capturing), stream_(stream) {
  Diversion& diversion = diversion_of(stream);
  diversion.real = diversion.variable;
  captured = &text;
  diversion.variable = diversion.stream != nullptr ? diversion.stream : diversion.variable;
}

StreamCapture::~StreamCapture() {
  Diversion& diversion = diversion_of(stream_);
  diversion.variable = diversion.real;
  captured = nullptr;
}

#else

StreamCapture::StreamCapture(Stream stream, std::string& /*text*/) : stream_(stream) {}
StreamCapture::~StreamCapture() = default;

#endif

}  // namespace foveal
