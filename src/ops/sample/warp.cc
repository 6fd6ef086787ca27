// The operators that sample an image.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/arguments.h"
#include "ops/cpu/bands.h"
#include "ops/sample/checks.h"
#include "ops/sample/sampler.h"

namespace foveal::ops {
namespace {

void require_images(std::string_view op, const ImageView& in, const ImageView& out) {
  require_plain(op, in);
  require_output(op, out, in.format, out.size(), in.dtype);
  require_apart(op, in, out);
}

void sample(const ImageView& in, const ImageView& out, const Coordinates& coordinates,
            const Sampling& sampling, Work work) {
  for_each_band(out.height, work, kTileRows, [&](int top, int bottom) {
    sample_rows(Raster::of(in), Raster::of(out), coordinates, sampling, top, bottom);
  });
}

/// `given` is the first two rows of the matrix, or all three.
Projection invert(std::string_view op, std::span<const double> given) {
  require(std::ranges::all_of(given, [](double value) { return std::isfinite(value); }),
          "the matrix of {} is not finite: {}", op, given);
  std::array<double, 9> forward{0, 0, 0, 0, 0, 0, 0, 0, 1};
  std::ranges::copy(given, forward.begin());
  const auto at = [&](int row, int column) { return forward[row % 3 * 3 + column % 3]; };

  // A projection has no scale, so the adjugate serves as the inverse.
  std::array<double, 9> inverse{};
  double determinant = 0;
  double magnitude = 0;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const double plus = at(row + 1, column + 1) * at(row + 2, column + 2);
      const double minus = at(row + 1, column + 2) * at(row + 2, column + 1);
      inverse[3 * column + row] = plus - minus;
      if (row == 2) {
        determinant += at(row, column) * (plus - minus);
        magnitude += std::abs(at(row, column)) * (std::abs(plus) + std::abs(minus));
      }
    }
  }
  // A determinant within the rounding error of its terms may as well be 0.
  require(std::abs(determinant) > 1e-15 * magnitude, "the matrix of {} is singular: {}", op, given);

  // This scale keeps the terms within the range of f32, and ends an affine matrix in 1.
  const double scale = std::ranges::max({inverse[6], inverse[7], inverse[8]}, {},
                                        [](double value) { return std::abs(value); });
  for (double& value : inverse) {
    value /= scale;
  }
  return {inverse};
}

/// Stretches an image of this size over a box, whose coordinates put a pixel's centre at a half.
Projection onto(const Box& box, Size size) {
  const double across = (double{box.x2} - box.x1) / size.width;
  const double down = (double{box.y2} - box.y1) / size.height;
  return {{across, 0, box.x1 + across / 2 - 0.5, 0, down, box.y1 + down / 2 - 0.5, 0, 0, 1}};
}

}  // namespace

void warp_affine(const ImageView& in, const MutableImageView& out,
                 const std::array<double, 6>& matrix, const Sampling& sampling, Work work) {
  require_images("warp_affine", in, out);
  sample(in, out, invert("warp_affine", matrix), sampling, work);
}

void warp_perspective(const ImageView& in, const MutableImageView& out,
                      const std::array<double, 9>& matrix, const Sampling& sampling, Work work) {
  require_images("warp_perspective", in, out);
  sample(in, out, invert("warp_perspective", matrix), sampling, work);
}

void remap(const ImageView& in, const MutableImageView& out, const ImageView& map_x,
           const ImageView& map_y, const Sampling& sampling, Work work) {
  require_images("remap", in, out);
  for (const ImageView& map : {map_x, map_y}) {
    validate(map);
    if (map.format != PixelFormat::gray || map.dtype != DType::f32 || map.size() != out.size()) {
      fail(ErrorCode::bad_argument, "remap needs maps that are {}x{} gray f32, not {}", out.width,
           out.height, describe(map));
    }
    require_apart("remap", map, out);
  }
  sample(in, out, Maps{Raster::of(map_x), Raster::of(map_y)}, sampling, work);
}

void crop_and_resize(const ImageView& in, std::span<const Box> boxes,
                     std::span<const MutableImageView> out, const Sampling& sampling, Work work) {
  require(boxes.size() == out.size(), "crop_and_resize has {} boxes but {} outputs", boxes.size(),
          out.size());
  require_finite("crop_and_resize", boxes);
  for (const MutableImageView& image : out) {
    require_images("crop_and_resize", in, image);
  }
  // Threads share out the boxes, or the rows of a single one.
  const Work within = boxes.size() == 1 ? work : Work{.band_rows = work.band_rows};
  for_each_band(static_cast<int>(boxes.size()), {work.threads}, 1, [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      sample(in, out[i], onto(boxes[i], out[i].size()), sampling, within);
    }
  });
}

}  // namespace foveal::ops
