#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "foveal/io.h"
#include "io/address.h"
#include "io/video/module.h"

namespace foveal::video {

struct Options {
  /// FFmpeg's own, as KEY=VALUE. A value may be an address, such as a proxy's.
  std::vector<Address> ffmpeg;
  /// For how many seconds a live source may be silent.
  double timeout = 10;
  /// Ends any wait, with an error. May be null.
  const std::atomic<bool>* stop = nullptr;
  /// How many may decode a file. A pipe or a live source has one.
  int threads = 1;
};

/// Throws `bad_argument` for options that make no sense.
void validate(const Options& options);

struct VideoFrame {
  /// The decoder's own planes, as they are stored.
  Image pixels;
  /// As in EXIF.
  int orientation = 1;
  /// Seconds from the first frame.
  double time = 0;
  /// The time that reading it took, less any wait for a live source.
  double ms = 0;
  /// When it reached this box, as near as can be told. Only for a live source.
  Clock::time_point arrived;
  /// Set in place of all else if a live source's frame came damaged.
  std::string loss;
  /// With a file's first frame, what of the file will not be given, if anything.
  std::string left_out;

  [[nodiscard]] Image upright() const;
};

/// Reads a file, or a live source for as long as one connection lasts.
class Reader {
 public:
  Reader(Address address, Medium medium, const Options& options, const ReadOptions& reading);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  /// Nothing at a file's end. Any other end is `bad_image`, after all the frames that are sound.
  /// Without the module it is `runtime_missing`, and without memory `busy`.
  std::optional<VideoFrame> next();

 private:
  [[nodiscard]] VideoFrame frame_of(const Picture& picture) const;
  Clock::time_point arrival_of(const Picture& picture, double read_ms);

  Address address_;
  ReadOptions reading_;
  /// Each KEY=VALUE, cut in two where it lies.
  std::vector<std::string> option_texts_;
  std::vector<Option> options_;
  Request request_{};
  std::unique_ptr<Decoder> decoder_;
  bool has_ended_ = false;
  /// When the stream's time 0 arrived, by the latest frame.
  std::optional<Clock::time_point> origin_;
};

}  // namespace foveal::video
