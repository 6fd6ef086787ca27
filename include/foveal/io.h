#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "foveal/image.h"
#include "foveal/result.h"
#include "foveal/tensor.h"

#pragma GCC visibility push(default)
namespace foveal {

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

/// Writes a u8 rgb, bgr or gray image as PNG or JPEG, by the path's extension. PNG also takes u16
/// gray.
void write_image(const std::filesystem::path& path, const ImageView& image);

/// Writes a tensor in NumPy's format.
void write_npy(const std::filesystem::path& path, const TensorView& tensor);

/// Reads class names, indexed by class: one name a line, `id name` lines, CSV, JSON or YAML, in
/// UTF-8.
std::vector<std::string> read_labels(const std::filesystem::path& path);

/// An rgb copy of the frame with the result's classes, boxes and mask drawn on it.
Image draw(const ImageView& frame, const Result& result);

}  // namespace foveal
#pragma GCC visibility pop
