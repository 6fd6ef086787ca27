#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "foveal/image.h"
#include "io/video/module.h"

namespace foveal::video {

/// Whether a Writer takes it, by its extension.
bool names_video_file(const std::filesystem::path& path);

/// Writes frames of any source into one video, for one thread at a time. A failure is `bad_file`.
/// It ends the video, and further calls do nothing.
class Writer {
 public:
  /// The file is made with the first frame.
  explicit Writer(std::filesystem::path path);

  /// A frame with no time, or with an earlier one than the last, follows that as at 25 a second.
  void add(const ImageView& rgb, std::optional<double> time);
  /// Until then the file may not play.
  void finish();

 private:
  void check(bool has_worked);

  std::filesystem::path path_;
  std::unique_ptr<Encoder> encoder_;
  /// The video's time of the last frame, and what is added to a source's times.
  std::optional<double> latest_;
  double offset_ = 0;
};

}  // namespace foveal::video
