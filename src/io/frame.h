#pragma once

#include <filesystem>
#include <functional>

#include "foveal/io.h"
#include "io/bytes.h"

namespace foveal {

/// An image to run, of which fewer pixels may have been decoded than it has.
struct Frame {
  Frame() = default;
  Frame(Image image) : pixels(std::move(image)), size(pixels.size()) {}

  Image pixels;
  /// The whole image's, in which results are given.
  Size size;
  /// Set only where `pixels` is smaller.
  std::function<Image()> decode_whole;

  [[nodiscard]] Image whole() const { return decode_whole ? decode_whole() : pixels; }
};

/// How many times smaller a JPEG of this upright size is to be decoded: 1, 2, 4 or 8.
using ChooseReduction = std::function<int(Size)>;

/// As read_image and decode_image. `choose` may be empty.
Frame read_frame(const std::filesystem::path& path, const ReadOptions& options,
                 const ChooseReduction& choose);
Frame decode_frame(Bytes file, const ReadOptions& options, const ChooseReduction& choose);

}  // namespace foveal
