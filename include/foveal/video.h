#pragma once

#include <memory>
#include <optional>
#include <string>

#include "foveal/image.h"
#include "foveal/io.h"
#include "foveal/request.h"

#pragma GCC visibility push(default)
namespace foveal {

struct VideoFrame {
  /// Upright. Most are the decoder's own YUV planes.
  Image pixels;
  Origin origin;
};

/// Reads a video file, an rtsp:// address or a /dev/videoN, for one thread at a time.
class VideoReader {
 public:
  explicit VideoReader(const std::string& source, const ReadOptions& options = {});
  VideoReader(VideoReader&&) noexcept;
  VideoReader& operator=(VideoReader&&) noexcept;
  ~VideoReader();

  /// Nothing at a file's end. A damaged file or a lost connection is `bad_image`, after all the
  /// frames that are sound. A camera's damaged frames are left out, and leave a gap in the numbers.
  std::optional<VideoFrame> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
