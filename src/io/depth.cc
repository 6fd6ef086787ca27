#include "io/depth.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/fail.h"
#include "core/formats.h"

namespace foveal {
namespace {

/// The deepest camera whose samples may lie unscaled in 16 bits.
constexpr int kDeepestCamera = 14;

/// How many low bits the largest sample takes.
int bits_in_use(const ImageView& deep) {
  const std::size_t length = row_bytes(deep);
  std::uint64_t used = 0;
  for (int y = 0; y < deep.height; ++y) {
    const std::uint8_t* row = deep.row(y);
    std::size_t at = 0;
    for (std::uint64_t four = 0; at + sizeof four <= length; at += sizeof four) {
      std::memcpy(&four, row + at, sizeof four);
      used |= four;
    }
    for (std::uint16_t one = 0; at < length; at += sizeof one) {
      std::memcpy(&one, row + at, sizeof one);
      used |= one;
    }
  }
  used |= used >> 32;
  return std::bit_width(static_cast<std::uint16_t>(used | used >> 16));
}

void require_to_fit(int used, int bits) {
  if (used > bits) {
    fail(ErrorCode::bad_image,
         "its samples should have {0} bits, but some are above {1}; correct input.bits or the "
         "format, to 16 if the camera puts its {0} in the high bits, and check the byte order",
         bits, (1 << bits) - 1);
  }
}

void warn_if_dark(int used, const ReadOptions& options) {
  if (options.bits == 0 && !options.keep_depth && used > 0 && used <= kDeepestCamera) {
    warn_once("low bits",
              fmt::format("a 16-bit image uses only its low {} bits, so it reads as dark; set "
                          "input.bits to the camera's depth, or to 16 if it is just dark",
                          used));
  }
}

}  // namespace

void require_stated_depth(const ReadOptions& options) {
  if (options.is_judged && options.bits == 0 && !options.keep_depth) {
    fail(ErrorCode::bad_image,
         "a verdict needs to know how many of this image's 16 bits are in use; set input.bits to "
         "the camera's depth, such as 12, or to 16 if white is 65535");
  }
}

int checked_bits(const ImageView& frame, const ReadOptions& options) {
  if (frame.dtype != DType::u16) {
    return frame.bits;
  }
  validate(frame, {Device::Kind::cuda});
  if (options.bits != 0 && frame.bits != 16 && frame.bits != options.bits) {
    fail(ErrorCode::bad_image, "the frame's format has {} bits, but input.bits is {}", frame.bits,
         options.bits);
  }
  const int bits = options.bits != 0 ? options.bits : frame.bits;
  const int used = frame.memory == Memory::cuda ? 0 : bits_in_use(frame);
  require_to_fit(used, bits);
  // 16 is also the default, and what cameras call the words that hold fewer.
  if (bits == 16 && used <= kDeepestCamera) {
    require_stated_depth(options);
    warn_if_dark(used, options);
  }
  return bits;
}

Image apply_depth(const Decoded& decoded, const ReadOptions& options) {
  Image deep = decoded.image;
  const int used = bits_in_use(deep);
  // A file may claim to be scaled and leave its samples in the low bits all the same.
  if (deep.bits == 16 && (decoded.scaled_from == 0 || used <= decoded.scaled_from)) {
    require_stated_depth(options);
    warn_if_dark(used, options);
  }
  deep.bits = options.bits != 0 ? options.bits : deep.bits;
  require_to_fit(used, deep.bits);
  if (options.keep_depth && deep.format == PixelFormat::gray) {
    return deep;
  }
  const std::span samples(reinterpret_cast<std::uint16_t*>(deep.row(0)), buffer_size(deep) / 2);
  Image image({deep.format, deep.width, deep.height});
  if (decoded.rounds_to_8_bits && deep.bits == 16) {
    std::ranges::transform(samples, image.row(0), [](int v) { return (v + 128) / 257; });
  } else {
    const int shift = deep.bits - 8;
    std::ranges::transform(samples, image.row(0), [=](int v) { return v >> shift; });
  }
  return image;
}

}  // namespace foveal
