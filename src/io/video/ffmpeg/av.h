#pragma once

// Owners for FFmpeg's objects, and an ear for its log.

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "functions.h"

namespace foveal::video {

struct Free {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVDictionary* options) const { av_dict_free(&options); }
  void operator()(AVFormatContext* context) const { avformat_close_input(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* context) const { sws_freeContext(context); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Free>;

/// For what an allocator of FFmpeg's returns.
template <class Object>
Owned<Object> own(Object* object) {
  if (object == nullptr) {
    throw std::bad_alloc();
  }
  return Owned<Object>(object);
}

inline Owned<AVFrame> new_frame(AVPixelFormat format, int width, int height) {
  Owned<AVFrame> frame = own(av_frame_alloc());
  frame->format = format;
  frame->width = width;
  frame->height = height;
  if (av_frame_get_buffer(frame.get(), 0) < 0) {
    throw std::bad_alloc();
  }
  return frame;
}

/// Lends an owner's pointer to a function that may replace it, for one expression.
template <class Object>
class InOut {
 public:
  explicit InOut(Owned<Object>& owner) : owner_(owner), object_(owner.release()) {}
  InOut(const InOut&) = delete;
  InOut& operator=(const InOut&) = delete;
  ~InOut() { owner_.reset(object_); }

  operator Object**() { return &object_; }

 private:
  Owned<Object>& owner_;
  Object* object_;
};

/// Ends the reading of a source.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Takes what FFmpeg logs on this thread while it lives. Demuxers and decoders work around much
/// damage and report success, so the log is the only sign of it.
class Listener {
 public:
  /// With a `subject`, it heeds only what that context says. A message that starts with `sign`
  /// tells of a fault too, whatever its level.
  explicit Listener(const void* subject = nullptr, std::string sign = "");
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// The first message that tells of a fault, or nothing.
  [[nodiscard]] const std::string& complaint() const { return complaint_; }
  /// That, or else the text of an error code.
  [[nodiscard]] std::string explain(int code) const;

  /// Keeps what a decoder's own threads log from being printed.
  static void heed_threads_of(AVCodecContext& codec);
  /// How many faults have been logged on threads with no listener, by any decoder.
  static std::uint64_t faults_on_other_threads();

 private:
  static void hear(void* speaker, int level, const char* format, std::va_list arguments);

  const void* subject_;
  std::string sign_;
  Listener* outer_;
  std::string complaint_;
};

std::string error_text(int code);

}  // namespace foveal::video
