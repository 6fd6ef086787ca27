#include <algorithm>
#include <functional>
#include <new>
#include <numeric>
#include <vector>

#include "core/fail.h"
#include "core/formats.h"
#include "io/file_types.h"
#include "io/files.h"
#include "io/frame.h"
#include "io/orientation.h"
#include "io/video/address.h"

namespace foveal {
namespace {

std::span<std::uint16_t> samples_of(const Image& deep) {
  return {reinterpret_cast<std::uint16_t*>(deep.row(0)), buffer_size(deep) / 2};
}

void warn_if_dark(const Image& deep) {
  const std::span samples = samples_of(deep);
  const unsigned used = std::reduce(samples.begin(), samples.end(), 0U, std::bit_or());
  if (used > 0 && used < 1U << 12) {
    warn_once("low 12 bits",
              "a 16-bit image uses only its low 12 bits, so it reads as almost black; set "
              "input.bits to the camera's depth, such as 12, or to 16 if it is just dark");
  }
}

/// Applies `bits` and `keep_depth` to a u16 image.
Image apply_depth(const Decoded& decoded, const ReadOptions& options) {
  Image deep = decoded.image;
  if (options.bits != 0) {
    deep.bits = options.bits;
  } else if (deep.bits == 16) {
    warn_if_dark(deep);
  }
  const std::span samples = samples_of(deep);
  const auto saturate = [largest = (1 << deep.bits) - 1](int v) { return std::min(v, largest); };
  if (options.keep_depth && deep.format == PixelFormat::gray) {
    std::ranges::transform(samples, samples.begin(), saturate);
    return deep;
  }
  Image image({deep.format, deep.width, deep.height});
  if (decoded.rounds_to_8_bits && deep.bits == 16) {
    std::ranges::transform(samples, image.row(0), [](int v) { return (v + 128) / 257; });
  } else {
    const int shift = deep.bits - 8;
    std::ranges::transform(samples, image.row(0), [=](int v) { return saturate(v) >> shift; });
  }
  return image;
}

const FileType& readable_type(Bytes file) {
  if (file.empty()) {
    fail(ErrorCode::bad_image, "the file is empty");
  }
  const FileType* type = identify(file);
  if (type == nullptr && video::has_video_signature(file)) {
    fail(ErrorCode::bad_image,
         "this is a video, which only `foveal run` and `foveal profile` read, given its path");
  }
  if (type == nullptr) {
    fail(ErrorCode::bad_image,
         "not a JPEG, PNG, TIFF, BMP, WebP or PNM image; describe a headerless frame with --raw");
  }
  if (type->decode == nullptr) {
    fail(ErrorCode::bad_image, "{} is not supported; convert the file to PNG or JPEG", type->name);
  }
  return *type;
}

Frame reduced_jpeg(Bytes file, const ReadOptions& options, const ChooseReduction& choose) {
  Size whole;
  const Decoded decoded =
      decode_reduced_jpeg(file, options.max_megapixels, [&](Size stored, int orientation) {
        const bool is_turned = options.exif && orientation >= 5 && orientation <= 8;
        whole = is_turned ? Size{stored.height, stored.width} : stored;
        return choose(whole);
      });
  Frame frame = turn_upright(decoded.image, options.exif ? decoded.orientation : 1);
  if (std::exchange(frame.size, whole) != whole) {
    frame.decode_whole = [bytes = std::vector(file.begin(), file.end()), options] {
      return decode_image(bytes, options);
    };
  }
  return frame;
}

}  // namespace

Frame decode_frame(Bytes file, const ReadOptions& options, const ChooseReduction& choose) {
  require(options.bits == 0 || (options.bits >= 9 && options.bits <= 16),
          "input.bits must be from 9 to 16, not {}", options.bits);
  require(options.max_megapixels > 0, "input.max_megapixels must be above 0, not {}",
          options.max_megapixels);
  try {
    const FileType& type = readable_type(file);
    if (choose && type.decode == decode_jpeg) {
      return reduced_jpeg(file, options, choose);
    }
    Decoded decoded = type.decode(file, options.max_megapixels);
    if (decoded.image.dtype == DType::u16) {
      decoded.image = apply_depth(decoded, options);
    }
    return turn_upright(decoded.image, options.exif ? decoded.orientation : 1);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::bad_image, "there is not enough memory to decode the image");
  }
}

Frame read_frame(const std::filesystem::path& path, const ReadOptions& options,
                 const ChooseReduction& choose) {
  InputFile input(path, ErrorCode::bad_image);
  std::vector<std::uint8_t> head(kSignatureSize);
  head.resize(input.read(head));
  // The first bytes are enough to refuse a file that is no image, however large it is.
  const FileType* type = identify(head);
  const Bytes file = type != nullptr && type->decode != nullptr ? input.whole(head) : Bytes(head);
  try {
    return decode_frame(file, options, choose);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_image) {
      throw;
    }
    fail(error.code(), "{}: {}", input.name(), error.what());
  }
}

Image decode_image(std::span<const std::uint8_t> file, const ReadOptions& options) {
  return decode_frame(file, options, {}).pixels;
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) {
  return read_frame(path, options, {}).pixels;
}

}  // namespace foveal
