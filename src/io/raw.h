#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "foveal/image.h"
#include "io/files.h"
#include "ops/cpu/unpack.h"

namespace foveal {

/// How headerless frames are laid out.
struct RawFormat {
  ImageSpec spec;
  /// As `ImageView::over` takes them.
  std::ptrdiff_t stride = 0;
  int rows = 0;
  /// With any, `spec` is that of the unpacked frame, and with no stride, rows may share a byte.
  ops::Packing packing = ops::Packing::none;

  /// The bytes of one frame, with its padding. Throws unless a buffer can be laid out like this.
  [[nodiscard]] std::size_t frame_size() const;
  /// The frame in `bytes`, which `owner` keeps. Only a packed one is copied.
  [[nodiscard]] Image image_in(std::span<std::uint8_t> bytes, std::shared_ptr<void> owner) const;

  /// Reads FORMAT:WxH[:stride=BYTES][:rows=N][:matrix=bt601|bt709][:range=limited|full].
  static RawFormat parse(std::string_view text);
  /// The same for an array, which has its own size: with none, the width and the height stay 0.
  static RawFormat parse_unsized(std::string_view text);
};

/// Reads the frames of a file, or of standard input for "-", one after another.
class RawReader {
 public:
  RawReader(const std::filesystem::path& path, const RawFormat& format, double max_megapixels);

  /// The next frame, or nothing at the end. An empty file and a cut-off frame are `bad_image`.
  std::optional<Image> next();

 private:
  RawFormat format_;
  std::unique_ptr<InputFile> file_;
  std::size_t frames_read_ = 0;
  bool ended_ = false;
};

}  // namespace foveal
