#include "pipeline/tiles.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/memory.h"
#include "ops/fit.h"
#include "ops/homography.h"
#include "pipeline/settings.h"

namespace foveal {
namespace {

constexpr std::size_t kMostTiles = 20'000;

int overlap_along(const TileOptions& options, int side) {
  const double pixels = options.overlap < 1 ? options.overlap * side : options.overlap;
  return std::max(static_cast<int>(std::lround(pixels)), 1);
}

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

/// Why the rest of the recipe cannot be tiled, or nothing.
std::string_view obstacle_to_tiles(const Settings& settings) {
  if (settings.decode.type == DecodeType::classify) {
    return "decode.type classify, whose scores are for a whole image and do not merge";
  }
  if (settings.decode.type == DecodeType::raw) {
    return "decode.type raw, whose outputs do not merge";
  }
  if (settings.decode.type == DecodeType::segment && settings.tile.whole_frame) {
    return "both tile.whole_frame and decode.type segment: the tiles' masks cover the frame";
  }
  if (settings.reduce > 1) {
    return "input.reduce, since tiles count the whole image's pixels; enlarge tile.size instead";
  }
  if (ops::crops(settings.preprocess.fit)) {
    return "preprocess.fit crop or cover, which would hide each tile's edges; use stretch or "
           "letterbox";
  }
  if (settings.preprocess.fit == Fit::none && settings.tile.whole_frame) {
    return "both tile.whole_frame and preprocess.fit none, which cannot shrink the frame";
  }
  for (const Step& step : settings.preprocess.steps) {
    if (step.op == Step::Op::warp) {
      return "a warp step, whose matrix is for the whole frame";
    }
    if (step.op == Step::Op::threshold && !step.level) {
      return "Otsu's threshold, which would differ from tile to tile; give it a level";
    }
  }
  return "";
}

}  // namespace

TileOptions resolve_tiles(const Entries& entries, const Settings& settings) {
  TileOptions options = settings.tile;
  if (!options.enabled) {
    return options;
  }
  if (const std::string_view obstacle = obstacle_to_tiles(settings); !obstacle.empty()) {
    fail(ErrorCode::bad_recipe, "[tile] cannot go with {}", obstacle);
  }
  if (find_entry(entries, "tile.size") == nullptr) {
    const auto [width, height] = settings.preprocess.size;
    if (width == 0) {
      fail(ErrorCode::bad_recipe, "the model takes any size, so set tile.size");
    }
    options.size =
        settings.preprocess.rotate % 180 == 0 ? Size{width, height} : Size{height, width};
  }
  for (const int side : {options.size.width, options.size.height}) {
    if (4 * overlap_along(options, side) > 3 * side) {
      fail(
          ErrorCode::bad_recipe,
          "tile.overlap = {} is more than three quarters of the tile's {}x{}; lower it, or enlarge "
          "tile.size",
          options.overlap, options.size.width, options.size.height);
    }
  }
  return options;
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

Geometry for_tile_alone(Geometry geometry) {
  const Rect tile = geometry.region;
  geometry.frame_to_picture = ops::product(geometry.frame_to_picture, ops::shift(tile.x, tile.y));
  geometry.frame = tile.size();
  geometry.region = {0, 0, tile.width, tile.height};
  return geometry;
}

PreprocessOptions for_first_tile(const Settings& settings, Size frame) {
  PreprocessOptions options = settings.preprocess;
  if (settings.tile.enabled) {
    options.region = TileGrid(settings.tile, frame, options.region).tiles().front();
  }
  return options;
}

}  // namespace foveal
