// The operators that move whole pixels, and the resize.

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "ops/arguments.h"
#include "ops/cpu/bands.h"
#include "ops/cpu/lines.h"
#include "ops/cpu/swizzle.h"
#include "ops/cpu/transform.h"
#include "ops/device/operators.h"

namespace foveal::ops {
namespace {

constexpr int kLeastBand = 32;

std::size_t pixel_size(const ImageSpec& image) { return row_bytes(image) / image.width; }

Rect whole(const ImageSpec& image) { return {0, 0, image.width, image.height}; }

void reorient(std::string_view op, const ImageView& in, const MutableImageView& out,
              const Orientation& orientation, Work work) {
  require_cpu(op, work);
  require_plain(op, in);
  require_output(op, out, in.format, orientation.size(), in.dtype);
  require_apart(op, in, out);
  const bool keeps_rows = !orientation.transposed && !orientation.mirror_x;
  if (orientation.transposed && (pixel_size(in) == 3 || pixel_size(in) == 4)) {
    return turn_pixels(in, out, orientation, work);
  }
  if (!keeps_rows && in.dtype == DType::u8) {
    return orientation.transposed
               ? transform(in, out, {orientation}, work)
               : swizzle(in, out, {.mirror_x = true, .mirror_y = orientation.mirror_y}, work);
  }
  for_each_band(out.height, work, kLeastBand, [&](int begin, int end) {
    // A float pixel is about a vector already, so it moves as one.
    const Rect band{0, begin, out.width, end - begin};
    switch (keeps_rows ? 0 : pixel_size(in)) {
      case 2: return move_pixels<2>(in, out, orientation, band);
      case 4: return move_pixels<4>(in, out, orientation, band);
      case 6: return move_pixels<6>(in, out, orientation, band);
      case 8: return move_pixels<8>(in, out, orientation, band);
      case 12: return move_pixels<12>(in, out, orientation, band);
      case 16: return move_pixels<16>(in, out, orientation, band);
      default:
        for (int y = begin; y < end; ++y) {
          copy_row(in.row(orientation.frame_y(y)), row_bytes(in), out.row(y));
        }
    }
  });
}

template <class View>
View cropped(View image, Rect region) {
  // No pixel is read, so they may be anywhere.
  constexpr Device kReachesAll{Device::Kind::cuda};
  validate(ImageView(image), kReachesAll);
  require(std::min(region.x, region.y) >= 0 && std::min(region.width, region.height) >= 1 &&
              region.width <= image.width - region.x && region.height <= image.height - region.y,
          "a {} image has no region of {}x{} at ({}, {})", describe(image), region.width,
          region.height, region.x, region.y);
  const bool in_pairs = is_yuv(image.format) || is_bayer(image.format);
  const bool rows_in_pairs = is_bayer(image.format) || plane_count(image.format) > 1;
  require((!in_pairs || region.x % 2 == 0) && (!rows_in_pairs || region.y % 2 == 0),
          "a region of {} cannot start at the odd ({}, {})", name(image.format), region.x,
          region.y);
  ImageSpec skipped = image;
  skipped.width = region.x;
  skipped.height = region.y;
  for (std::size_t plane = 0; plane < plane_count(image.format); ++plane) {
    image.planes[plane].data =
        image.row(row_count(skipped, plane), plane) + row_bytes(skipped, plane);
  }
  image.width = region.width;
  image.height = region.height;
  validate(ImageView(image), kReachesAll);
  return image;
}

}  // namespace

void resize(const ImageView& in, const MutableImageView& out, Resize mode, Work work) {
  require_plain("resize", in, work.device);
  require_output("resize", out, in.format, out.size(), in.dtype, work.device);
  require_apart("resize", in, out);
  if (is_on_device(work)) {
    device::run(work.device, in, out,
                [&](const device::Call& call) { device::resize(call, mode); });
  } else if (in.dtype == DType::u8) {
    transform(in, out, {Orientation(whole(in)), mode}, work);
  } else {
    resize_floats(in, out, mode, work);
  }
}

ImageView crop(const ImageView& image, Rect region) { return cropped(image, region); }
MutableImageView crop(const MutableImageView& image, Rect region) { return cropped(image, region); }

void pad(const ImageView& in, const MutableImageView& out, int left, int top, const Border& border,
         Work work) {
  require_cpu("pad", work);
  require_plain("pad", in);
  require_output("pad", out, in.format, out.size(), in.dtype);
  require_apart("pad", in, out);
  require(left >= 0 && top >= 0 && left <= out.width - in.width && top <= out.height - in.height,
          "{}x{} at ({}, {}) does not fit in {}x{}", in.width, in.height, left, top, out.width,
          out.height);
  const std::size_t size = pixel_size(in);
  for_each_band(out.height, work, kLeastBand, [&](int begin, int end) {
    Arena arena;
    std::uint8_t* const constant = arena.take<std::uint8_t>(row_bytes(out)).data();
    store_samples(border.value.data(), channel_count(in.format), in.dtype, constant);
    for (std::size_t filled = size; filled < row_bytes(out); filled *= 2) {
      std::memcpy(constant + filled, constant, std::min(filled, row_bytes(out) - filled));
    }
    for (int y = begin; y < end; ++y) {
      const int source = border_index(y - top, in.height, border.mode);
      const auto fill = [&](int from, int to) {
        if (border.mode == BorderMode::constant) {
          std::memcpy(out.row(y) + from * size, constant, (to - from) * size);
          return;
        }
        for (int x = from; x < to; ++x) {
          std::memcpy(out.row(y) + x * size,
                      in.row(source) + border_index(x - left, in.width, border.mode) * size, size);
        }
      };
      fill(0, left);
      copy_row(source < 0 ? constant : in.row(source), in.width * size, out.row(y) + left * size);
      fill(left + in.width, out.width);
    }
  });
}

void flip(const ImageView& in, const MutableImageView& out, Flip axes, Work work) {
  reorient("flip", in, out, Orientation(whole(in), 0, axes), work);
}

void rotate(const ImageView& in, const MutableImageView& out, int degrees, Work work) {
  require(degrees % 90 == 0, "rotate takes a multiple of 90 degrees, not {}; warp_affine takes any",
          degrees);
  reorient("rotate", in, out, Orientation(whole(in), degrees), work);
}

}  // namespace foveal::ops
