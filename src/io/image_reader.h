#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "foveal/io.h"
#include "io/joined_files.h"

namespace foveal {

/// Reads every image of a file, or of standard input for "-": pages, an animation's frames, and
/// files that were joined.
class ImageReader {
 public:
  /// Gives one image as `read_for_model` does, or throws its error. Any thread may call it, also
  /// once the reader is gone.
  using Decode = std::function<Frame(const ReadPlan&)>;

  ImageReader(std::filesystem::path path, const ReadOptions& options)
      : path_(std::move(path)), options_(options) {}

  /// Empty at the end, which never comes first.
  Decode next();
  /// Known once the first has been asked for.
  [[nodiscard]] bool has_several() const { return has_several_; }

 private:
  Decode next_or_throw();
  /// Decodes it here, since a frame builds on those before it.
  Decode next_page();

  std::filesystem::path path_;
  ReadOptions options_;
  std::optional<JoinedFiles> files_;
  /// The latest file, whose `images` counts those that are left.
  StoredFile file_{.images = 0};
  NextImage pages_;
  std::size_t count_ = 0;
  bool has_several_ = false;
};

}  // namespace foveal
