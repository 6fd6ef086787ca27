#include "decode/mask.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace foveal {
namespace {

constexpr int kUnseen = -1;

/// For each of a frame's pixels along one axis, the map's cell that its centre falls in.
std::vector<int> cells_along(int frame, int placed_at, int placed_length, int tensor, int map) {
  std::vector<int> cells(frame);
  for (int i = 0; i < frame; ++i) {
    const double position = placed_at + (i + 0.5) * placed_length / frame;
    cells[i] =
        position >= 0 && position < tensor ? static_cast<int>(position * map / tensor) : kUnseen;
  }
  return cells;
}

template <class Sample>
void fill(std::span<const std::uint16_t> map, int map_width, std::span<const int> columns,
          std::span<const int> rows, FrameMask& mask) {
  std::vector<Sample> line(columns.size());
  for (std::size_t y = 0; y < rows.size();) {
    const auto repeats =
        std::ranges::find_if(rows.subspan(y), [&](int row) { return row != rows[y]; }) -
        rows.subspan(y).begin();
    for (std::size_t x = 0; x < columns.size(); ++x) {
      line[x] = std::numeric_limits<Sample>::max();
      if (rows[y] != kUnseen && columns[x] != kUnseen) {
        line[x] = map[static_cast<std::size_t>(rows[y]) * map_width + columns[x]];
        mask.pixels[line[x]] += repeats;
      }
    }
    for (const std::size_t end = y + repeats; y < end; ++y) {
      std::ranges::copy(line, reinterpret_cast<Sample*>(mask.image.row(y)));
    }
  }
}

}  // namespace

FrameMask map_to_frame(std::span<const std::uint16_t> map, Size size, int classes,
                       const Geometry& geometry) {
  const Size frame = geometry.frame;
  const Rect& placed = geometry.placed;
  const auto columns =
      cells_along(frame.width, placed.x, placed.width, geometry.tensor.width, size.width);
  const auto rows =
      cells_along(frame.height, placed.y, placed.height, geometry.tensor.height, size.height);
  const bool wide = classes > 255;
  FrameMask mask{
      Image({PixelFormat::gray, frame.width, frame.height, wide ? DType::u16 : DType::u8}),
      std::vector<std::int64_t>(classes)};
  (wide ? fill<std::uint16_t> : fill<std::uint8_t>)(map, size.width, columns, rows, mask);
  return mask;
}

}  // namespace foveal
