#include "io/orientation.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace foveal {
namespace {

using namespace std::string_view_literals;

/// An EXIF block is a TIFF file without pixels. The orientation is a tag of its first directory.
std::optional<int> exif_orientation(Bytes exif) {
  constexpr std::string_view kPrefix = "Exif\0\0"sv;
  constexpr std::uint32_t kOrientationTag = 0x0112;
  constexpr std::uint32_t kLongType = 4;
  constexpr std::size_t kEntrySize = 12;
  while (text_of(exif).starts_with(kPrefix)) {
    exif = exif.subspan(kPrefix.size());
  }
  const bool is_big_endian = text_of(exif).starts_with("MM");
  if (!is_big_endian && !text_of(exif).starts_with("II")) {
    return std::nullopt;
  }
  const Numbers number{exif, is_big_endian};
  const std::size_t directory = number(4, 4);
  const std::size_t entries = number(directory, 2);
  for (std::size_t i = 0; i < entries; ++i) {
    if (const std::size_t entry = directory + 2 + i * kEntrySize;
        number(entry, 2) == kOrientationTag) {
      return static_cast<int>(number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2));
    }
  }
  return std::nullopt;
}

int xmp_orientation(std::string_view xmp) {
  for (const std::string_view key : {"tiff:Orientation=\""sv, "tiff:Orientation>"sv}) {
    const std::size_t found = xmp.find(key);
    if (found != std::string_view::npos && found + key.size() < xmp.size()) {
      return xmp[found + key.size()] - '0';
    }
  }
  return 1;
}

/// Pixel (x, y) of the upright image is at origin + x * right + y * down.
struct Walk {
  const std::uint8_t* origin;
  std::ptrdiff_t right;
  std::ptrdiff_t down;
};

/// Fills `image` in strips of `strip` columns.
template <std::size_t pixel_size>
void gather(Walk walk, int strip, const Image& image) {
  for (int left = 0; left < image.width; left += strip) {
    const int count = std::min(strip, image.width - left);
    for (int y = 0; y < image.height; ++y) {
      const std::uint8_t* from = walk.origin + left * walk.right + y * walk.down;
      std::uint8_t* to = image.row(y) + left * pixel_size;
      for (int x = 0; x < count; ++x) {
        std::memcpy(to + x * pixel_size, from + x * walk.right, pixel_size);
      }
    }
  }
}

}  // namespace

int find_orientation(Bytes exif, std::string_view xmp) {
  const std::optional<int> stated = exif_orientation(exif);
  return stated ? *stated : xmp_orientation(xmp);
}

Image turn_upright(Image image, int orientation) {
  if (orientation < 2 || orientation > 8) {
    return image;
  }
  const std::ptrdiff_t pixel_size = image.format == PixelFormat::rgb ? 3 : size_of(image.dtype);
  Walk walk{image.row(0), pixel_size, image.planes[0].stride};
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    walk.origin += (image.width - 1) * walk.right;
    walk.right = -walk.right;
  }
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    walk.origin += (image.height - 1) * walk.down;
    walk.down = -walk.down;
  }
  ImageSpec spec = static_cast<const ImageSpec&>(image);
  int strip = spec.width;
  if (orientation >= 5) {
    std::swap(walk.right, walk.down);
    std::swap(spec.width, spec.height);
    // A strip reads one cache line from each of 64 rows, and those stay in L1 until they are used
    // up.
    strip = 64;
  }
  Image upright(spec);
  switch (pixel_size) {
    case 1: gather<1>(walk, strip, upright); break;
    case 2: gather<2>(walk, strip, upright); break;
    default: gather<3>(walk, strip, upright);
  }
  return upright;
}

}  // namespace foveal
