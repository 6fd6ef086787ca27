#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "io/codecs/contents.h"

namespace foveal {
namespace {

constexpr std::size_t kFileHeaderSize = 14;
/// OS/2's header has 16-bit sizes, no compression and palette entries of three bytes.
constexpr std::size_t kOs2HeaderSize = 12;
constexpr std::size_t kWindowsHeaderSize = 40;

enum class Compression : std::uint32_t { none, rle8, rle4, masks, jpeg, png, alpha_masks };

struct Header {
  Size size;
  bool top_down = false;
  unsigned bits = 0;
  Compression compression = Compression::none;
  /// The bits of a 16-bit or 32-bit pixel that hold red, green and blue.
  std::array<std::uint32_t, 3> masks{};
  Palette palette{};
  /// From the first pixel to the end of the file.
  Bytes pixels;

  /// Where the file's row `index` lies in the image.
  [[nodiscard]] int y_of(int index) const { return top_down ? index : size.height - 1 - index; }
};

Bytes slice(Bytes bytes, std::size_t offset, std::size_t size) {
  if (offset + size > bytes.size()) {
    fail_cut_off("BMP");
  }
  return bytes.subspan(offset, size);
}

std::uint32_t field(Bytes file, std::size_t offset, std::size_t size = 4) {
  return little_endian(slice(file, offset, size));
}

void check_encoding(unsigned bits, Compression compression) {
  const bool is_indexed = bits == 1 || bits == 2 || bits == 4 || bits == 8;
  const bool is_masked = bits == 16 || bits == 24 || bits == 32;
  bool valid = false;
  switch (compression) {
    case Compression::none: valid = is_indexed || is_masked; break;
    case Compression::rle8: valid = bits == 8; break;
    case Compression::rle4: valid = bits == 4; break;
    case Compression::masks:
    case Compression::alpha_masks: valid = is_masked; break;
    case Compression::jpeg:
    case Compression::png:
      fail(ErrorCode::bad_image, "BMP with JPEG or PNG inside is not supported");
  }
  if (!valid) {
    fail(ErrorCode::bad_image, "BMP with {} bits a pixel and compression {} is not supported", bits,
         fmt::underlying(compression));
  }
}

Header read_header(Bytes file, double max_megapixels) {
  const std::size_t header_size = field(file, kFileHeaderSize);
  const bool is_os2 = header_size == kOs2HeaderSize;
  if (!is_os2 && header_size < kWindowsHeaderSize) {
    fail(ErrorCode::bad_image, "BMP with a header of {} bytes is not supported", header_size);
  }
  const std::int64_t width = is_os2 ? field(file, 18, 2) : field(file, 18);
  const std::int64_t height =
      static_cast<std::int32_t>(is_os2 ? field(file, 20, 2) : field(file, 22));
  Header header{.size = checked_size(width, std::abs(height), max_megapixels),
                .top_down = height < 0,
                .bits = field(file, is_os2 ? 24 : 28, 2),
                .compression = static_cast<Compression>(is_os2 ? 0 : field(file, 30))};
  check_encoding(header.bits, header.compression);

  std::size_t tables_end = kFileHeaderSize + header_size;
  if (header.bits <= 8) {
    const std::size_t stated = is_os2 ? 0 : field(file, 46);
    const std::size_t count = stated == 0 ? std::size_t{1} << header.bits : stated;
    if (count > header.palette.size()) {
      fail_damaged("BMP", fmt::format("its palette has {} colours", count));
    }
    for (std::size_t i = 0; i < count; ++i, tables_end += is_os2 ? 3 : 4) {
      std::ranges::reverse_copy(slice(file, tables_end, 3), header.palette[i].begin());
    }
  } else if (header.compression != Compression::none) {
    header.masks = {field(file, 54), field(file, 58), field(file, 62)};
    tables_end = std::max<std::size_t>(tables_end, 66);
  } else if (header.bits == 16) {
    header.masks = {0x7c00, 0x03e0, 0x001f};
  } else {
    header.masks = {0xff0000, 0x00ff00, 0x0000ff};
  }

  // Some writers leave the offset 0, or forget to count the palette.
  const std::size_t stated_offset = field(file, 10);
  const std::size_t offset =
      stated_offset <= kFileHeaderSize + header_size ? tables_end : stated_offset;
  if (offset > file.size()) {
    fail_cut_off("BMP");
  }
  header.pixels = file.subspan(offset);
  return header;
}

/// Calls `convert(from, to)` on each row of an uncompressed file.
template <class Convert>
Image convert_rows(const Header& header, PixelFormat format, Convert convert) {
  const auto [width, height] = header.size;
  const auto used = divide_up<std::size_t>(static_cast<std::size_t>(width) * header.bits, 8);
  const auto stride = round_up<std::size_t>(used, 4);
  const Bytes rows = slice(header.pixels, 0, stride * (height - 1) + used);
  Image image({format, width, height});
  for (int i = 0; i < height; ++i) {
    convert(rows.data() + i * stride, image.row(header.y_of(i)));
  }
  return image;
}

Image read_indices(const Header& header) {
  const int width = header.size.width;
  return convert_rows(header, PixelFormat::gray, [&](const std::uint8_t* from, std::uint8_t* to) {
    if (header.bits == 8) {
      std::memcpy(to, from, width);
      return;
    }
    for (int x = 0; x < width; ++x) {
      to[x] = packed_sample(from, x, header.bits);
    }
  });
}

Image read_colors(const Header& header) {
  const int width = header.size.width;
  const std::size_t step = header.bits / 8;
  if (step >= 3 && header.masks == std::array<std::uint32_t, 3>{0xff0000, 0x00ff00, 0x0000ff}) {
    return convert_rows(header, PixelFormat::rgb, [=](const std::uint8_t* from, std::uint8_t* to) {
      for (int x = 0; x < width; ++x, from += step, to += 3) {
        std::reverse_copy(from, from + 3, to);
      }
    });
  }
  if (std::ranges::count(header.masks, 0U) > 0) {
    fail_damaged("BMP", "a colour's bit mask is empty");
  }
  return convert_rows(header, PixelFormat::rgb, [&](const std::uint8_t* from, std::uint8_t* to) {
    for (int x = 0; x < width; ++x, from += step) {
      const std::uint64_t pixel = little_endian({from, step});
      for (const std::uint32_t mask : header.masks) {
        *to++ = (pixel & mask) * 255 / mask;
      }
    }
  });
}

/// Runs may skip pixels, so a few bytes could ask for gigabytes. Real ones give at most 128 a byte.
void check_runs_can_fill(const Header& header) {
  const auto [width, height] = header.size;
  if (std::int64_t{width} * height > (16 << 20) + 1024 * std::ssize(header.pixels)) {
    fail_damaged("BMP", fmt::format("{} bytes of runs are too few for {}x{} pixels",
                                    header.pixels.size(), width, height));
  }
}

/// Pixels that the runs skip get index 0, and those beyond the end of a row are dropped.
Image read_runs(const Header& header) {
  enum Escape { end_of_row, end_of_image, skip };
  check_runs_can_fill(header);
  const auto [width, height] = header.size;
  Image image({PixelFormat::gray, width, height});
  std::memset(image.row(0), 0, buffer_size(image));
  std::size_t position = 0;
  const auto take = [&](std::size_t size) {
    return slice(header.pixels, std::exchange(position, position + size), size);
  };
  int x = 0;
  int row = 0;
  const auto put = [&](unsigned index) {
    if (x < width) {
      image.row(header.y_of(row))[x++] = index;
    }
  };
  while (row < height && (row < height - 1 || x < width)) {
    const Bytes code = take(2);
    if (const unsigned run = code[0]; run > 0) {
      for (unsigned i = 0; i < run; ++i) {
        put(packed_sample(&code[1], i % (8 / header.bits), header.bits));
      }
    } else if (code[1] == end_of_row) {
      x = 0;
      ++row;
    } else if (code[1] == end_of_image) {
      break;
    } else if (code[1] == skip) {
      const Bytes distance = take(2);
      x = std::min(width, x + distance[0]);
      row += distance[1];
    } else {
      const unsigned count = code[1];
      const Bytes literal = take(2 * divide_up(count * header.bits, 16U));
      for (unsigned i = 0; i < count; ++i) {
        put(packed_sample(literal.data(), i, header.bits));
      }
    }
  }
  return image;
}

}  // namespace

Contents measure_bmp(Lookahead& input) {
  // The longest header and a full palette.
  constexpr std::size_t kMostTables = kFileHeaderSize + 124 + 1024;
  const Bytes head =
      input.first(std::max<std::size_t>(kMostTables, little_endian(input.at(10, 4))));
  const Header header = read_header(head, INFINITY);
  const std::size_t offset = header.pixels.data() - head.data();
  // Writers get the stated lengths wrong, so only runs go by them.
  if (header.compression == Compression::rle4 || header.compression == Compression::rle8) {
    const std::size_t runs = field(head, 34);
    return {.length = offset + runs, .is_broken = runs == 0};
  }
  const auto row_bits = static_cast<std::uint64_t>(header.size.width) * header.bits;
  const auto used = divide_up<std::uint64_t>(row_bits, 8);
  // The last row may lack its padding.
  return {offset + round_up<std::uint64_t>(used, 4) * (header.size.height - 1) + used};
}

Decoded decode_bmp(Bytes file, double max_megapixels) {
  const Header header = read_header(file, max_megapixels);
  if (header.bits > 8) {
    return {read_colors(header)};
  }
  const bool has_runs = header.compression != Compression::none;
  return {apply_palette(has_runs ? read_runs(header) : read_indices(header), header.palette)};
}

}  // namespace foveal
