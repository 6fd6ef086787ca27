#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foveal/image.h"
#include "foveal/result.h"
#include "foveal/tensor.h"

#pragma GCC visibility push(default)
namespace foveal {

struct PreprocessOptions;

// Every function here may be called from any thread. A file is written whole or not at all.

/// The recipe's [input] table.
struct ReadOptions {
  /// Turn the image upright as its EXIF orientation says.
  bool exif = true;
  /// How many low bits of a 16-bit sample are in use, from 9 to 16; a larger sample is an error.
  /// With 0, as many as the file declares, or else all.
  int bits = 0;
  /// Leave a 16-bit grey file as u16 instead of scaling it to u8.
  bool keep_depth = false;
  /// A larger image is refused from its header, before memory is allocated for it.
  double max_megapixels = 500;
  /// A verdict will rest on the image, so one whose depth nothing states is an error.
  bool is_judged = false;
};

/// Reads a JPEG, PNG, TIFF, BMP, WebP or PNM file, recognised by content, as `rgb` or `gray`.
/// An 8-bit file gives the pixels of Pillow's convert("RGB"); a 16-bit one is scaled as OpenCV
/// scales it. A damaged or cut-off file is an error, never a partial image. So is one that holds
/// several images; thumbnails and previews do not count.
Image read_image(const std::filesystem::path& path, const ReadOptions& options = {});
/// As read_image, from a file's bytes.
Image decode_image(std::span<const std::uint8_t> file, const ReadOptions& options = {});

/// An image to run, of which fewer pixels may have been decoded than it has.
struct Frame {
  Frame() = default;
  Frame(Image image) : pixels(std::move(image)), full_size(pixels.size()) {}

  Image pixels;
  /// The image's size before reduced decoding. Results are given in it.
  Size full_size;
  /// Set only where `pixels` is smaller.
  std::function<Image()> decode_full;
  /// Milliseconds that went into it before it was submitted. They count as a result's `ms.read`.
  double read_ms = 0;
  /// `pixels` has only the rows and columns that the model reads. No frame that you are given is
  /// one.
  bool is_excerpt = false;

  [[nodiscard]] Image full() const { return decode_full ? decode_full() : pixels; }
};

/// How many times smaller a JPEG of this upright size is to be decoded: 1, 2, 4 or 8.
using ChooseReduction = std::function<int(Size)>;

/// How a loaded recipe wants its images read.
struct ReadPlan {
  ReadOptions options;
  /// Empty if none is reduced.
  ChooseReduction choose_reduction;
  /// Lets Foveal's own reading leave out the pixels that this preprocessing does not need.
  std::shared_ptr<const PreprocessOptions> excerpt_for;
};

/// As read_image and decode_image, with reduced decoding.
Frame read_frame(const std::filesystem::path& path, const ReadPlan& reading);
Frame decode_frame(std::span<const std::uint8_t> file, const ReadPlan& reading);

/// Writes a u8 rgb, bgr or gray image as PNG or JPEG, by the path's extension. PNG also takes u16
/// gray.
void write_image(const std::filesystem::path& path, const ImageView& image);

/// Writes a tensor in NumPy's format.
void write_npy(const std::filesystem::path& path, const TensorView& tensor);

/// Reads class names, indexed by class: one name a line, `id name` lines, CSV, JSON or YAML, in
/// UTF-8.
std::vector<std::string> read_labels(const std::filesystem::path& path);

/// An rgb copy of the frame with the result's fields drawn on it.
Image draw(const ImageView& frame, const Result& result);

}  // namespace foveal
#pragma GCC visibility pop
