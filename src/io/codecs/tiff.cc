#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "core/memory_budget.h"
#include "io/codecs/contents.h"
#include "io/codecs/tiff_file.h"
#include "io/orientation.h"

namespace foveal {
namespace {

/// What the tags say about the samples.
struct Page {
  Size size;
  unsigned bits = 1;
  int samples_per_pixel = 1;
  int photometric = PHOTOMETRIC_MINISWHITE;
  bool is_planar = false;
  /// The size of a tile, or of a strip.
  Size block;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> what, Args&&... args) {
  fail(ErrorCode::bad_image, "{} is not supported; save the image as grey or RGB of 8 or 16 bits",
       fmt::format(what, std::forward<Args>(args)...));
}

void check_encoding(const TiffFile& tiff, const Page& page) {
  const auto format = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (format == SAMPLEFORMAT_IEEEFP) {
    refuse("floating-point TIFF");
  }
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
    refuse("TIFF with signed or complex samples");
  }
  if (page.bits < 1 || page.bits > 16) {
    refuse("{}-bit TIFF", page.bits);
  }
  // A second sample of grey is alpha, but more are planes that would go unseen.
  const bool is_grey = page.photometric <= PHOTOMETRIC_MINISBLACK;
  if (page.samples_per_pixel > (is_grey ? 2 : 8)) {
    refuse("{}TIFF with {} channels", is_grey ? "grey " : "", page.samples_per_pixel);
  }
  if (const auto depth = tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1); depth > 1) {
    refuse("TIFF with a volume of {} slices in one page", depth);
  }
  const auto compression = tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) {
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    refuse("TIFF with compression {} ({})", compression,
           codec != nullptr ? codec->name : "unknown");
  }
}

Page read_page(const TiffFile& tiff, double max_megapixels) {
  Page page{
      .size = checked_size(tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                           tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), max_megapixels),
      .bits = tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1),
      .samples_per_pixel = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1),
      .photometric = tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE),
      .is_planar = tiff.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
  };
  check_encoding(tiff, page);
  if (TIFFIsTiled(tiff.get()) != 0) {
    // A tile may overhang a small image, so the limit on it is never below 4096x4096.
    page.block =
        checked_size(tiff.tag<std::uint32_t>(TIFFTAG_TILEWIDTH),
                     tiff.tag<std::uint32_t>(TIFFTAG_TILELENGTH), std::max(max_megapixels, 17.0));
  } else {
    const std::uint32_t height = page.size.height;
    const auto rows = std::clamp(tiff.tag(TIFFTAG_ROWSPERSTRIP, height), 1U, height);
    page.block = {page.size.width, static_cast<int>(rows)};
  }
  return page;
}

/// Copies the part of a decoded block that is `area` of the image. A block holds all samples of
/// its pixels, or in a planar file only those of channel `plane`.
template <class Sample>
void place_block(const Page& page, const std::uint8_t* block, std::size_t stride, int plane,
                 const Rect& area, const Image& image) {
  const int channels = channel_count(image.format);
  const int step = page.is_planar ? 1 : page.samples_per_pixel;
  const int copied = page.is_planar ? 1 : channels;
  // libtiff puts samples into the machine's byte order only if they are whole bytes.
  const bool is_packed = page.bits != 8 * sizeof(Sample);
  for (int y = 0; y < area.height; ++y) {
    const std::uint8_t* from = block + y * stride;
    Sample* to = reinterpret_cast<Sample*>(image.row(area.y + y)) + area.x * channels + plane;
    if (!is_packed && step == channels && copied == channels) {
      std::memcpy(to, from, sizeof(Sample) * area.width * channels);
      continue;
    }
    for (int x = 0; x < area.width; ++x) {
      for (int c = 0; c < copied; ++c) {
        to[x * channels + c] = is_packed ? packed_sample(from, x * step + c, page.bits)
                                         : reinterpret_cast<const Sample*>(from)[x * step + c];
      }
    }
  }
}

/// The first samples of each pixel, as many as `format` has, with their values as stored.
Image read_samples(const TiffFile& tiff, const Page& page, PixelFormat format) {
  const int channels = channel_count(format);
  if (page.samples_per_pixel < channels) {
    fail_damaged("TIFF", "it has fewer channels than its colour space");
  }
  const auto [width, height] = page.size;
  const bool is_deep = page.bits > 8;
  Image image({format, width, height, is_deep ? DType::u16 : DType::u8,
               is_deep ? static_cast<int>(page.bits) : 16});
  const std::size_t step = page.is_planar ? 1 : page.samples_per_pixel;
  const auto stride = divide_up<std::size_t>(step * page.block.width * page.bits, 8);
  const auto storage = allocate_shared_bytes(stride * page.block.height);
  auto* block = static_cast<std::uint8_t*>(storage.get());
  const auto place = is_deep ? place_block<std::uint16_t> : place_block<std::uint8_t>;
  const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
  const auto decode = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const int planes = page.is_planar ? channels : 1;

  std::uint32_t index = 0;
  for (int plane = 0; plane < planes; ++plane) {
    for (int y = 0; y < height; y += page.block.height) {
      for (int x = 0; x < width; x += page.block.width) {
        const Rect area{x, y, std::min(page.block.width, width - x),
                        std::min(page.block.height, height - y)};
        const tmsize_t size = stride * (is_tiled ? page.block.height : area.height);
        // The fax decoders may stop early without a word, and leave the rest as it was.
        std::memset(block, 0, size);
        tiff.check(decode(tiff.get(), index++, block, size) == size);
        place(page, block, stride, plane, area, image);
      }
    }
  }
  return image;
}

Image read_grey(const TiffFile& tiff, const Page& page) {
  Image image = read_samples(tiff, page, PixelFormat::gray);
  const unsigned largest = (1U << page.bits) - 1;
  const unsigned inversion = page.photometric == PHOTOMETRIC_MINISWHITE ? largest : 0;
  if (page.bits >= 8 && inversion == 0) {
    return image;
  }
  if (page.bits > 8) {
    auto* samples = reinterpret_cast<std::uint16_t*>(image.row(0));
    for (std::uint16_t& sample : std::span(samples, buffer_size(image) / 2)) {
      sample ^= inversion;
    }
    return image;
  }
  Palette levels{};
  for (unsigned value = 0; value <= largest; ++value) {
    levels[value].fill((value ^ inversion) * 255 / largest);
  }
  return apply_palette(image, levels);
}

Image read_indexed(const TiffFile& tiff, const Page& page) {
  if (page.bits > 8) {
    refuse("TIFF with a {}-bit palette", page.bits);
  }
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  tiff.check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0);
  const auto high = [](std::uint16_t value) { return static_cast<std::uint8_t>(value >> 8); };
  Palette palette{};
  for (unsigned i = 0; i < 1U << page.bits; ++i) {
    palette[i] = {high(red[i]), high(green[i]), high(blue[i])};
  }
  return apply_palette(read_samples(tiff, page, PixelFormat::gray), palette);
}

Image read_rgb(const TiffFile& tiff, const Page& page) {
  if (page.bits < 8) {
    refuse("{}-bit RGB TIFF", page.bits);
  }
  std::uint16_t extra_count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  if (page.bits > 8 || extra_count == 0 || extras[0] != EXTRASAMPLE_ASSOCALPHA) {
    return read_samples(tiff, page, PixelFormat::rgb);
  }
  // The colours were multiplied by alpha, which Pillow undoes.
  const Image rgba = read_samples(tiff, page, PixelFormat::rgba);
  Image image({PixelFormat::rgb, rgba.width, rgba.height});
  std::uint8_t* to = image.row(0);
  for (const std::uint8_t* from = rgba.row(0); from != rgba.row(rgba.height); from += 4) {
    for (int c = 0; c < 3; ++c) {
      *to++ = from[3] == 0 ? 0 : std::min(255, from[c] * 255 / from[3]);
    }
  }
  return image;
}

Image read_cmyk(const TiffFile& tiff, const Page& page) {
  if (page.bits != 8) {
    refuse("{}-bit CMYK TIFF", page.bits);
  }
  const Image inks = read_samples(tiff, page, PixelFormat::rgba);
  Image image({PixelFormat::rgb, inks.width, inks.height});
  for (int y = 0; y < image.height; ++y) {
    cmyk_to_rgb(inks.row(y), image.width, /*inverted=*/false, image.row(y));
  }
  return image;
}

/// As in Pillow, libjpeg converts the colours if it does the decoding, and otherwise libtiff.
Image read_ycbcr(const TiffFile& tiff, const Page& page) {
  if (tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && !page.is_planar) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    return read_rgb(tiff, page);
  }
  const auto [width, height] = page.size;
  const MemoryLease lease(sizeof(std::uint32_t) * width * height);
  std::vector<std::uint32_t> pixels(static_cast<std::size_t>(width) * height);
  // Asking for the file's own orientation leaves the rows as they are stored.
  const int stored = tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels.data(), stored, 1) != 0);
  Image image({PixelFormat::rgb, width, height});
  std::uint8_t* to = image.row(0);
  for (const std::uint32_t pixel : pixels) {
    *to++ = TIFFGetR(pixel);
    *to++ = TIFFGetG(pixel);
    *to++ = TIFFGetB(pixel);
  }
  return image;
}

Image read_pixels(const TiffFile& tiff, const Page& page) {
  switch (page.photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK: return read_grey(tiff, page);
    case PHOTOMETRIC_PALETTE: return read_indexed(tiff, page);
    case PHOTOMETRIC_RGB: return read_rgb(tiff, page);
    case PHOTOMETRIC_SEPARATED: return read_cmyk(tiff, page);
    case PHOTOMETRIC_YCBCR: return read_ycbcr(tiff, page);
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB: refuse("Lab TIFF");
    default: refuse("TIFF with photometric interpretation {}", page.photometric);
  }
}

int orientation_of(const TiffFile& tiff) {
  std::uint32_t xmp_size = 0;
  const char* xmp = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_XMLPACKET, &xmp_size, &xmp);
  return tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION, find_orientation({}, {xmp, xmp_size}));
}

Decoded decode_page(TiffFile& tiff, std::uint64_t directory, double max_megapixels) {
  tiff.turn_to(directory);
  const Page page = read_page(tiff, max_megapixels);
  return {read_pixels(tiff, page), orientation_of(tiff), page.photometric == PHOTOMETRIC_RGB};
}

}  // namespace

Decoded decode_tiff(Bytes file, double max_megapixels) {
  return open_tiff_pages(file, max_megapixels)();
}

NextImage open_tiff_pages(Bytes file, double max_megapixels) {
  const auto tiff = std::make_shared<TiffFile>(file);
  if (const std::uint8_t* version = nullptr;
      TIFFGetField(tiff->get(), TIFFTAG_DNGVERSION, &version) != 0) {
    refuse("DNG camera raw");
  }
  return [=, pages = find_tiff_pages(file), next = std::size_t{0}]() mutable {
    return decode_page(*tiff, pages.at(next++), max_megapixels);
  };
}

}  // namespace foveal
