#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "av.h"
#include "module.h"

namespace foveal::video {

/// The packets of a source's video stream.
///
/// It never calls avformat_find_stream_info. That reads ahead, which would delay a live source and
/// report a file's damage before the frames that precede it.
class Demuxer {
 public:
  /// Takes the options that it knows out of `options`. Throws a Fault.
  Demuxer(const Request& request, Owned<AVDictionary>& options);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer();

  struct Read {
    /// Null at the end, or after `damage` that nothing can follow.
    Owned<AVPacket> packet;
    /// Set if this packet, or something before it, is incomplete.
    std::string damage;
  };
  Read read();
  /// Whether the latest read found a live source's buffers empty, and watched them until its packet
  /// came.
  [[nodiscard]] bool has_waited() const { return has_waited_; }

  /// Only after the first packet.
  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  /// Whether other streams have video too, and are not just this one at other bit rates.
  [[nodiscard]] bool has_other_video() const;

 private:
  using Clock = std::chrono::steady_clock;

  static int must_give_up(void* demuxer);
  void wait_at_most(double seconds);
  [[nodiscard]] std::string explain(int code, const Listener& listener) const;

  void choose_stream();
  int read_video(AVPacket& packet);
  [[nodiscard]] bool is_format(std::string_view name) const;
  [[nodiscard]] bool is_in_ragged_tail() const;
  bool has_left_index(const AVPacket& packet);
  [[nodiscard]] std::string missing_at_end() const;

  const Request& request_;
  Clock::time_point deadline_ = Clock::time_point::max();
  bool is_closing_ = false;
  /// FFmpeg asks `must_give_up` ten times a second. A long gap means that the process stood still.
  Clock::time_point asked_at_;
  bool has_stood_still_ = false;
  bool has_waited_ = false;
  /// Why the latest packet was empty, if it was.
  std::string empty_because_;
  Owned<AVFormatContext> format_;
  AVStream* stream_ = nullptr;
  /// Of the latest packet.
  std::int64_t dts_ = 0;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
  /// From an entry of the index to its packet.
  std::optional<std::int64_t> index_offset_;
};

}  // namespace foveal::video
