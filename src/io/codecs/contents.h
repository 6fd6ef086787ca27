#pragma once

// Where a file ends and which images it holds, as far as that shows without decoding them.

#include <cstdint>
#include <functional>
#include <vector>

#include "io/codecs/codec.h"
#include "io/lookahead.h"

namespace foveal {

/// A JPEG that an earlier one names as its own, and not as another view.
struct Attachment {
  /// From the earlier one's start.
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  /// It is said to be a thumbnail or a gain map.
  bool is_preview = false;
};

struct Contents {
  /// Above 0. It may lie beyond the end of the input.
  std::uint64_t length = 0;
  /// Pages or frames, with one for any that the file promises and lacks.
  std::size_t images = 1;
  /// The file's end was not found, and `length` is only as far as it is sound.
  bool is_broken = false;
  /// These are only for a JPEG.
  std::int64_t pixels = 0;
  std::vector<Attachment> attachments;
};

// Each takes an input that starts with its format's signature. Each failure is `bad_image`.
Contents measure_bmp(Lookahead& input);
Contents measure_jpeg(Lookahead& input);
Contents measure_png(Lookahead& input);
Contents measure_pnm(Lookahead& input);
Contents measure_tiff(Lookahead& input);
Contents measure_webp(Lookahead& input);
/// For a JPEG further on.
Contents measure_jpeg_at(Lookahead& input, std::size_t start);

/// Decodes a file's images one after another, and is called once for each. The file must outlive
/// it.
using NextImage = std::function<Decoded()>;

NextImage open_png_frames(Bytes file, double max_megapixels);
NextImage open_tiff_pages(Bytes file, double max_megapixels);
NextImage open_webp_frames(Bytes file, double max_megapixels);

/// Where each page's directory is. Thumbnails, masks and a pyramid's levels are left out, unless
/// there is nothing else.
std::vector<std::uint64_t> find_tiff_pages(Bytes file);

}  // namespace foveal
