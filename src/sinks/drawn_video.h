#pragma once

#include <filesystem>
#include <memory>

#include "foveal/request.h"
#include "io/video/writer.h"

namespace foveal {

/// Writes the drawings of a run into one video. Any thread draws, and the answers' order is kept.
class DrawnVideo {
 public:
  using Picture = std::shared_ptr<Image>;

  explicit DrawnVideo(const std::filesystem::path& path) : writer_(path) {}

  /// Makes the request draw its result, besides what else it saves.
  static Picture draw_for(Request& request);
  /// For each answer in its turn. It notes in the answer why the video cannot be written.
  void add(const Picture& picture, Answer& answer);
  /// Throws `bad_file`.
  void finish() { writer_.finish(); }

 private:
  video::Writer writer_;
};

}  // namespace foveal
