#include "decode/mask.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/homography.h"

namespace foveal {
namespace {

constexpr int kUnseen = -1;

/// Finds the map's cell along one axis of the picture.
struct AxisCells {
  int operator()(double in_picture) const {
    const double position = placed_at + in_picture * placed_length / picture;
    const bool seen = in_picture >= 0 && in_picture < picture && position >= 0 && position < tensor;
    return seen ? static_cast<int>(position * map / tensor) : kUnseen;
  }

  int picture, placed_at, placed_length, tensor, map;
};

template <class Sample>
void fill(std::span<const std::uint16_t> map, Size size, const Geometry& geometry,
          FrameMask& mask) {
  const auto& [left, top, width, height] = geometry.region;
  const Rect& placed = geometry.placed;
  const AxisCells across{geometry.picture.width, placed.x, placed.width, geometry.tensor.width,
                         size.width};
  const AxisCells down{geometry.picture.height, placed.y, placed.height, geometry.tensor.height,
                       size.height};
  const Homography& m = geometry.frame_to_picture;
  // Unless the picture was turned or warped, neighbouring rows mostly fall in the same cells.
  const bool keeps_rows = m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0;
  const auto row_cell = [&](int y) { return down(ops::project(m, 0, y + 0.5)[1]); };

  constexpr Sample kBlank = std::numeric_limits<Sample>::max();
  const auto row = [&](int y) { return reinterpret_cast<Sample*>(mask.image.row(y)); };
  std::fill(row(0), row(geometry.frame.height), kBlank);
  for (int y = top, end = top; y < top + height; y = end) {
    do {
      ++end;
    } while (keeps_rows && end < top + height && row_cell(end) == row_cell(y));
    for (int x = left; x < left + width; ++x) {
      const auto [u, v] = ops::project(m, x + 0.5, y + 0.5);
      if (across(u) != kUnseen && down(v) != kUnseen) {
        row(y)[x] = map[static_cast<std::size_t>(down(v)) * size.width + across(u)];
        mask.pixels[row(y)[x]] += end - y;
      }
    }
    for (int copy = y + 1; copy < end; ++copy) {
      std::copy_n(row(y) + left, width, row(copy) + left);
    }
  }
}

}  // namespace

FrameMask map_to_frame(std::span<const std::uint16_t> map, Size size, int classes,
                       const Geometry& geometry) {
  const Size frame = geometry.frame;
  const bool wide = classes > 255;
  FrameMask mask{
      Image({PixelFormat::gray, frame.width, frame.height, wide ? DType::u16 : DType::u8}),
      std::vector<std::int64_t>(classes)};
  (wide ? fill<std::uint16_t> : fill<std::uint8_t>)(map, size, geometry, mask);
  return mask;
}

}  // namespace foveal
