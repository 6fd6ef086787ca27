// A PNG's chunks, and the frames of an animation, which libpng does not know.

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "io/codecs/contents.h"

namespace foveal {
namespace {

constexpr std::size_t kPngSignatureSize = 8;
/// The length, the type and the checksum.
constexpr std::size_t kChunkFraming = 12;

/// The whole chunk at this offset, or nothing if none is there.
Bytes chunk_at(Lookahead& input, std::uint64_t offset) {
  const Bytes head = input.at(offset, 8);
  const auto is_letter = [](std::uint8_t c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (head.empty() || !std::ranges::all_of(head.last(4), is_letter)) {
    return {};
  }
  return input.at(offset, kChunkFraming + big_endian(head.first(4)));
}

std::string_view chunk_type(Bytes chunk) { return text_of(chunk).substr(4, 4); }
Bytes chunk_data(Bytes chunk) { return chunk.subspan(8, chunk.size() - kChunkFraming); }

std::string four_bytes(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string make_chunk(std::string_view type, std::string_view data) {
  const std::string body = std::string(type).append(data);
  return four_bytes(data.size()) + body +
         four_bytes(crc32_z(0, bytes_of(body).data(), body.size()));
}

Image decode_rgba(std::string_view file, Size size) {
  png_image png{.version = PNG_IMAGE_VERSION};
  const Image image({PixelFormat::rgba, size.width, size.height});
  const bool has_header = png_image_begin_read_from_memory(&png, file.data(), file.size()) != 0;
  png.format = PNG_FORMAT_RGBA;
  if (!has_header || png_image_finish_read(&png, nullptr, image.row(0), 0, nullptr) == 0) {
    fail_damaged("PNG", png.message);
  }
  return image;
}

/// Lays one pixel over another. Neither is multiplied by its alpha.
void blend_over(const std::uint8_t* top, std::uint8_t* under) {
  const int shown = top[3] * 255;
  const int left = (255 - top[3]) * under[3];
  if (shown == 0) {
    return;
  }
  for (int c = 0; c < 3; ++c) {
    under[c] = (top[c] * shown + under[c] * left + (shown + left) / 2) / (shown + left);
  }
  under[3] = (shown + left + 127) / 255;
}

/// Each frame's chunks are made into a PNG of their own, which is decoded and laid on the canvas.
class Animation {
 public:
  Animation(Bytes file, double max_megapixels) : input_(file) {
    // This checks the header, the default image and the limit.
    const Decoded still = decode_png(file, max_megapixels);
    if (still.image.dtype != DType::u8) {
      fail(ErrorCode::bad_image, "a 16-bit animated PNG is not supported; save each frame apart");
    }
    orientation_ = still.orientation;
    signature_ = text_of(file.first(kPngSignatureSize));
    canvas_ = Image({PixelFormat::rgba, still.image.width, still.image.height});
    std::memset(canvas_.row(0), 0, buffer_size(canvas_));
  }

  Decoded next() {
    if (std::exchange(has_failed_, true)) {
      fail_damaged("PNG", "this frame builds on one that is lost");
    }
    const Piece piece = read_piece();
    const Rect& area = piece.area;
    const Image pixels = decode_rgba(
        signature_ +
            make_chunk("IHDR", four_bytes(area.width) + four_bytes(area.height) + layout_) +
            tables_ + make_chunk("IDAT", piece.data) + make_chunk("IEND", ""),
        area.size());
    const Image before = piece.disposal == restore ? Image::copy_of(canvas_) : canvas_;
    for (int y = 0; y < area.height; ++y) {
      std::uint8_t* to = canvas_.row(area.y + y) + 4 * area.x;
      for (int i = 0; i < 4 * area.width; i += 4) {
        if (piece.blends) {
          blend_over(pixels.row(y) + i, to + i);
        } else {
          std::memcpy(to + i, pixels.row(y) + i, 4);
        }
      }
    }
    const Image shown = without_alpha(canvas_.row(0), canvas_.size());
    canvas_ = before;
    for (int y = 0; piece.disposal == clear && y < area.height; ++y) {
      std::fill_n(canvas_.row(area.y + y) + 4 * area.x, 4 * area.width, 0);
    }
    has_failed_ = false;
    return {shown, orientation_};
  }

 private:
  enum Disposal { keep, clear, restore };

  struct Piece {
    Rect area;
    /// A default image that is no frame of the animation leaves nothing behind.
    int disposal = clear;
    bool blends = false;
    std::string data;
  };

  void read_control(Bytes control, Piece& piece) const {
    const Numbers number{control, /*is_big_endian=*/true};
    if (control.size() != 26 || std::min(number(4, 4), number(8, 4)) == 0 ||
        std::cmp_greater(number(12, 4) + number(4, 4), canvas_.width) ||
        std::cmp_greater(number(16, 4) + number(8, 4), canvas_.height)) {
      fail_damaged("PNG", "a frame does not lie within the image");
    }
    const auto field = [&](std::size_t offset) { return static_cast<int>(number(offset, 4)); };
    piece = {{field(12), field(16), field(4), field(8)}, control[24], control[25] != 0};
  }

  void read_chunk(Bytes chunk, Piece& piece) {
    const std::string_view type = chunk_type(chunk);
    const std::string_view data = text_of(chunk_data(chunk));
    if ((type == "fcTL" || type == "fdAT") && make_chunk(type, data) != text_of(chunk)) {
      fail_damaged("PNG", "a frame fails its checksum");
    }
    if (type == "IHDR" && layout_.empty()) {
      layout_ = data.substr(8);
    } else if ((type == "PLTE" || type == "tRNS") && !has_seen_pixels_) {
      tables_ += text_of(chunk);
    } else if (type == "fcTL") {
      read_control(bytes_of(data), piece);
    } else if (type == "IDAT" || type == "fdAT") {
      // The latter starts with its number.
      piece.data += data.substr(type == "IDAT" ? 0 : std::min<std::size_t>(4, data.size()));
      has_seen_pixels_ = true;
    }
  }

  Piece read_piece() {
    Piece piece{{0, 0, canvas_.width, canvas_.height}};
    for (bool has_control = false;;) {
      const Bytes chunk = chunk_at(input_, offset_);
      if (chunk.empty()) {
        fail_cut_off("PNG");
      }
      const bool is_control = chunk_type(chunk) == "fcTL";
      if (chunk_type(chunk) == "IEND" || (is_control && (has_control || !piece.data.empty()))) {
        break;
      }
      has_control |= is_control;
      read_chunk(chunk, piece);
      offset_ += chunk.size();
    }
    if (piece.data.empty()) {
      fail_damaged("PNG", "a frame of its animation is missing");
    }
    return piece;
  }

  Lookahead input_;
  std::uint64_t offset_ = kPngSignatureSize;
  std::string signature_;
  /// The header after its size, and the chunks that all frames share.
  std::string layout_;
  std::string tables_;
  bool has_seen_pixels_ = false;
  int orientation_ = 1;
  Image canvas_;
  bool has_failed_ = false;
};

}  // namespace

Contents measure_png(Lookahead& input) {
  Contents contents{.length = kPngSignatureSize, .is_broken = true};
  std::uint64_t promised = 0;
  std::size_t frames = 0;
  std::size_t stills = 0;
  std::uint64_t last_chunk = contents.length;
  for (Bytes chunk; contents.is_broken && !(chunk = chunk_at(input, contents.length)).empty();) {
    const std::string_view type = chunk_type(chunk);
    if (type == "acTL") {
      promised = Numbers{chunk_data(chunk), /*is_big_endian=*/true}(0, 4);
    }
    frames += type == "fcTL" ? 1 : 0;
    stills |= type == "IDAT" && frames == 0 ? 1 : 0;
    contents.is_broken = type != "IEND";
    last_chunk = std::exchange(contents.length, contents.length + chunk.size());
  }
  // A chunk that was cut short takes the next file's first bytes for its own.
  contents.length = contents.is_broken ? last_chunk : contents.length;
  contents.images = std::max<std::size_t>(1, stills + frames + (promised > frames ? 1 : 0));
  return contents;
}

NextImage open_png_frames(Bytes file, double max_megapixels) {
  return [frames = std::make_shared<Animation>(file, max_megapixels)] { return frames->next(); };
}

}  // namespace foveal
