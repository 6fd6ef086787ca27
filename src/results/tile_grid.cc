#include "results/tile_grid.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/fail.h"
#include "core/memory.h"
#include "ops/fit.h"
#include "ops/homography.h"

namespace foveal {
namespace {

constexpr std::size_t kMostTiles = 20'000;

/// Where the tiles start along one axis.
std::vector<int> tile_starts(int start, int length, int side, int overlap) {
  std::vector<int> starts{start};
  const std::int64_t slack = length - side;
  const std::int64_t steps = slack > 0 ? divide_up(length - side, side - overlap) : 0;
  for (std::int64_t i = 1; i <= steps; ++i) {
    starts.push_back(start + static_cast<int>(i * slack / steps));
  }
  return starts;
}

}  // namespace

int overlap_along(const TileOptions& options, int side) {
  const double pixels = options.overlap < 1 ? options.overlap * side : options.overlap;
  return std::max(static_cast<int>(std::lround(pixels)), 1);
}

TileGrid::TileGrid(const TileOptions& options, Size frame, Rect region)
    : frame_(frame), region_(ops::fit_frame({.fit = Fit::none}, frame, region).region) {
  const auto [width, height] = options.size;
  const auto lefts = tile_starts(region_.x, region_.width, width, overlap_along(options, width));
  const auto tops = tile_starts(region_.y, region_.height, height, overlap_along(options, height));
  columns_ = lefts.size();
  count_ = columns_ * tops.size();
  if (count_ > kMostTiles) {
    fail(ErrorCode::bad_image, "{}x{} would be {} tiles, and the most is {}; enlarge tile.size",
         region_.width, region_.height, count_, kMostTiles);
  }
  for (const int top : tops) {
    for (const int left : lefts) {
      passes_.push_back(
          {left, top, std::min(width, region_.width), std::min(height, region_.height)});
    }
  }
  if (options.whole_frame && count_ > 1) {
    passes_.push_back(region_);
  }
}

Rect TileGrid::core(std::size_t tile) const {
  const Rect& own = passes_[tile];
  const auto middle = [](int first, int second, int length) {
    return (first + length + second) / 2;
  };
  const std::size_t column = tile % columns_;
  const int left = column > 0 ? middle(passes_[tile - 1].x, own.x, own.width) : own.x;
  const int top = tile >= columns_ ? middle(passes_[tile - columns_].y, own.y, own.height) : own.y;
  const int right =
      column + 1 < columns_ ? middle(own.x, passes_[tile + 1].x, own.width) : own.x + own.width;
  const int bottom = tile + columns_ < count_
                         ? middle(own.y, passes_[tile + columns_].y, own.height)
                         : own.y + own.height;
  return {left, top, right - left, bottom - top};
}

}  // namespace foveal
