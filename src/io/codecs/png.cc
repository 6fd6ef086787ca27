#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <new>
#include <tuple>
#include <vector>

#include "core/fail.h"
#include "io/codecs/codec.h"
#include "io/codecs/error_trap.h"
#include "io/orientation.h"

namespace foveal {
namespace {

ErrorTrap& trap_of(png_structp png) { return *static_cast<ErrorTrap*>(png_get_error_ptr(png)); }

[[noreturn]] void on_error(png_structp png, png_const_charp cause) { trap_of(png).escape(cause); }

void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

/// Owns libpng's state for reading or for writing, and sends its errors to `trap`.
template <auto create, auto destroy>
struct PngSession {
  PngSession() {
    if (info == nullptr) {
      destroy(&png, &info);
      throw std::bad_alloc();
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() { destroy(&png, &info); }

  ErrorTrap trap{"PNG"};
  png_structp png = create(PNG_LIBPNG_VER_STRING, &trap, on_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

void destroy_reader(png_structpp png, png_infopp info) {
  png_destroy_read_struct(png, info, nullptr);
}

void take_bytes(png_structp png, png_bytep out, std::size_t count) {
  Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(png));
  if (count > rest.size()) {
    trap_of(png).escape_cut_off();
  }
  std::copy_n(rest.data(), count, out);
  rest = rest.subspan(count);
}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  auto& file = *static_cast<std::vector<std::uint8_t>*>(png_get_io_ptr(png));
  file.insert(file.end(), bytes, bytes + count);
}

void use_native_byte_order(png_structp png) {
  if constexpr (std::endian::native == std::endian::little) {
    png_set_swap(png);
  }
}

/// ImageMagick keeps EXIF in a text chunk: three lines of heading, then lines of hex digits.
std::vector<std::uint8_t> parse_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i + 1 < text.size();) {
    std::uint8_t byte = 0;
    const bool is_hex = std::from_chars(&text[i], &text[i] + 2, byte, 16).ec == std::errc();
    if (is_hex) {
      bytes.push_back(byte);
    }
    i += is_hex ? 2 : 1;
  }
  return bytes;
}

int orientation_of(png_structp png, png_infop info) {
  png_textp texts = nullptr;
  const int text_count = png_get_text(png, info, &texts, nullptr);
  const auto text = [&](std::string_view key) -> std::string_view {
    const auto* found = std::ranges::find(texts, texts + text_count, key, &png_text::key);
    return found == texts + text_count ? "" : found->text;
  };
  const std::string_view xmp = text("XML:com.adobe.xmp");
  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  if (png_get_eXIf_1(png, info, &exif_size, &exif) != 0) {
    return find_orientation({exif, exif_size}, xmp);
  }
  return find_orientation(parse_raw_profile(text("Raw profile type exif")), xmp);
}

Palette palette_of(png_structp png, png_infop info) {
  png_colorp colors = nullptr;
  int count = 0;
  png_get_PLTE(png, info, &colors, &count);
  Palette palette{};
  for (int i = 0; i < count; ++i) {
    palette[i] = {colors[i].red, colors[i].green, colors[i].blue};
  }
  return palette;
}

int scaled_from(png_structp png, png_infop info) {
  png_color_8p significant = nullptr;
  if (png_get_sBIT(png, info, &significant) == 0) {
    return 0;
  }
  return std::max({significant->red, significant->green, significant->blue, significant->gray});
}

Decoded read_png(Bytes file, double max_megapixels, bool keeps_indices) {
  PngSession<png_create_read_struct, destroy_reader> session;
  png_structp png = session.png;
  png_infop info = session.info;
  session.trap.decode([&] {
    png_set_read_fn(png, &file, take_bytes);
    png_read_info(png, info);
  });
  const Size size =
      checked_size(png_get_image_width(png, info), png_get_image_height(png, info), max_megapixels);
  const int type = png_get_color_type(png, info);
  const bool is_rgb = type == PNG_COLOR_TYPE_RGB || type == PNG_COLOR_TYPE_RGB_ALPHA;
  const bool is_indexed = type == PNG_COLOR_TYPE_PALETTE;
  const Image image({is_rgb ? PixelFormat::rgb : PixelFormat::gray, size.width, size.height,
                     png_get_bit_depth(png, info) == 16 ? DType::u16 : DType::u8});
  session.trap.decode([&] {
    if (is_indexed) {
      png_set_packing(png);
    } else {
      png_set_expand_gray_1_2_4_to_8(png);
    }
    png_set_strip_alpha(png);
    use_native_byte_order(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) {
        png_read_row(png, image.row(y), nullptr);
      }
    }
  });
  // The pixels are whole and have passed their checksums, so a fault after them does no harm.
  std::ignore = session.trap.attempt([&] { png_read_end(png, info); });
  return {
      .image = is_indexed && !keeps_indices ? apply_palette(image, palette_of(png, info)) : image,
      .orientation = orientation_of(png, info),
      .scaled_from = scaled_from(png, info)};
}

}  // namespace

Decoded decode_png(Bytes file, double max_megapixels) {
  return read_png(file, max_megapixels, false);
}

Image decode_png_indices(Bytes file, double max_megapixels) {
  return read_png(file, max_megapixels, true).image;
}

std::vector<std::uint8_t> encode_png(const ImageView& image) {
  std::vector<std::uint8_t> file;
  PngSession<png_create_write_struct, png_destroy_write_struct> session;
  png_structp png = session.png;
  const bool encoded = session.trap.attempt([&] {
    png_set_write_fn(png, &file, append_bytes, [](png_structp /*png*/) {});
    // An NG's answer waits for this. On a photograph, trying each filter and searching for matches
    // take over twice as long, and gain 5 %.
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_strategy(png, Z_RLE);
    png_set_IHDR(png, session.info, image.width, image.height, image.dtype == DType::u16 ? 16 : 8,
                 image.format == PixelFormat::gray ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    use_native_byte_order(png);
    if (image.format == PixelFormat::bgr) {
      png_set_bgr(png);
    }
    for (int y = 0; y < image.height; ++y) {
      png_write_row(png, image.row(y));
    }
    png_write_end(png, nullptr);
  });
  if (!encoded) {
    fail(ErrorCode::bad_file, "cannot encode the image as PNG: {}", session.trap.cause());
  }
  return file;
}

}  // namespace foveal
