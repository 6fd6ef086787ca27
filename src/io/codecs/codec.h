#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "foveal/image.h"
#include "foveal/preprocess.h"
#include "io/bytes.h"

namespace foveal {

/// A file's pixels as they are stored, before any option applies.
struct Decoded {
  /// Packed rgb or gray: u8, or u16 with as many bits as the file declares.
  Image image;
  /// As EXIF numbers them; 1 is upright.
  int orientation = 1;
  /// OpenCV rounds a 16-bit colour TIFF to 8 bits. Of all other files it keeps the high byte.
  bool rounds_to_8_bits = false;
  /// The depth from which a 16-bit file says that its samples were scaled up, or 0.
  int scaled_from = 0;
};

// Each takes a file that starts with its format's signature. Each failure is `bad_image`.
Decoded decode_bmp(Bytes file, double max_megapixels);
Decoded decode_jpeg(Bytes file, double max_megapixels);
Decoded decode_png(Bytes file, double max_megapixels);
Decoded decode_pnm(Bytes file, double max_megapixels);
Decoded decode_tiff(Bytes file, double max_megapixels);
Decoded decode_webp(Bytes file, double max_megapixels);

/// As `decode_png`, but a file with a palette gives its indices.
Image decode_png_indices(Bytes file, double max_megapixels);

/// How much of a JPEG is wanted.
struct JpegPart {
  /// 1, 2, 4 or 8. The pixels are those of Pillow's draft mode and of OpenCV's
  /// IMREAD_REDUCED_COLOR.
  int divisor = 1;
  /// If set, the image may hold only the `ops::Excerpt` that this preprocessing reads.
  const PreprocessOptions* excerpt_for = nullptr;
};

/// `choose` is given the stored size and the orientation.
Decoded decode_jpeg_part(Bytes file, double max_megapixels,
                         const std::function<JpegPart(Size, int)>& choose);

// Each takes a view that write_image has checked.
std::vector<std::uint8_t> encode_jpeg(const ImageView& image);
std::vector<std::uint8_t> encode_png(const ImageView& image);

[[noreturn]] void fail_cut_off(std::string_view format);
[[noreturn]] void fail_damaged(std::string_view format, std::string_view cause);

/// The size that a header states, unless it is impossible or over the limit.
Size checked_size(std::int64_t width, std::int64_t height, double max_megapixels);

/// Sample `index` of a row whose samples take `bits` each, from 1 to 16, highest bit first.
inline unsigned packed_sample(const std::uint8_t* row, std::size_t index, unsigned bits) {
  const std::size_t first = index * bits;
  const std::size_t skipped = first % 8;
  const std::size_t length = (skipped + bits + 7) / 8;
  return (big_endian({row + first / 8, length}) >> (8 * length - skipped - bits)) &
         ((1U << bits) - 1);
}

/// Red, green and blue for each index. Entries that a file leaves out stay black, as in Pillow.
using Palette = std::array<std::array<std::uint8_t, 3>, 256>;

/// Looks up a gray image of indices. A palette of greys gives gray, in place, and any other rgb.
Image apply_palette(Image indices, const Palette& palette);

/// Packed rgba pixels as rgb.
Image without_alpha(const std::uint8_t* rgba, Size size);

/// Pillow's conversion, which uses no colour profile. Adobe's JPEG files store the inks `inverted`.
void cmyk_to_rgb(const std::uint8_t* cmyk, int width, bool inverted, std::uint8_t* rgb);

}  // namespace foveal
