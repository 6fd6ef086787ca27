#include "pipeline/preprocessing/tiling.h"

#include <cmath>
#include <string_view>

#include "core/fail.h"
#include "core/formats.h"
#include "ops/fit.h"

namespace foveal {
namespace {

bool assign_overlap(const Entry& entry, TileOptions& tile) {
  const double overlap = values::Number{0, kMaxSide}.read(entry).value_or(0);
  tile.overlap = overlap;
  return overlap > 0 && (overlap < 1 || overlap == std::trunc(overlap));
}

/// Why the rest of the recipe cannot be tiled, or nothing.
std::string_view obstacle_to_tiles(const TileOptions& tile, const Resolved& so_far) {
  for (const FieldInfo& field : so_far.decoding.fields) {
    if (const std::string_view obstacle =
            field_named(field.name).obstacle_to_tiles(tile, so_far.decoding.reporting);
        !obstacle.empty()) {
      return obstacle;
    }
  }
  if (so_far.reduce > 1) {
    return "input.reduce, since tiles count the whole image's pixels; enlarge tile.size instead";
  }
  if (ops::crops(so_far.preprocess.fit)) {
    return "preprocess.fit crop or cover, which would hide each tile's edges; use stretch or "
           "letterbox";
  }
  if (so_far.preprocess.fit == Fit::none && tile.whole_frame) {
    return "both tile.whole_frame and preprocess.fit none, which cannot shrink the frame";
  }
  for (const Step& step : so_far.preprocess.steps) {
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

const Table<TileOptions>& tile_table() {
  using O = TileOptions;
  using T = Table<O>;
  static const T table({
      T::key<&O::enabled>("tile.enabled", values::Flag(),
                          "Run frames as tiles. Default: if there is a [tile] table."),
      T::key<&O::size>("tile.size", values::Dimensions(),
                       "A tile's size in the frame. Default: the model's input's."),
      T::custom<&O::overlap>(
          "tile.overlap", "a whole number of pixels, or a fraction above 0 and below 1",
          "The least that neighbouring tiles share. Default: 0.2.", assign_overlap),
      T::key<&O::whole_frame>("tile.whole_frame", values::Flag(),
                              "Also run the whole frame, for objects larger than a tile."),
  });
  return table;
}

TileOptions resolve_tiles(const Stated<TileOptions>& stated, const Resolved& so_far) {
  TileOptions options = stated;
  if (!options.enabled) {
    return options;
  }
  if (const std::string_view obstacle = obstacle_to_tiles(options, so_far); !obstacle.empty()) {
    fail(ErrorCode::bad_recipe, "[tile] cannot go with {}", obstacle);
  }
  if (!stated.states_any(stated.size)) {
    const auto [width, height] = so_far.preprocess.size;
    if (width == 0) {
      fail(ErrorCode::bad_recipe, "the model takes any size, so set tile.size");
    }
    options.size = so_far.preprocess.rotate % 180 == 0 ? Size{width, height} : Size{height, width};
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

PreprocessOptions for_first_tile(const Resolved& resolved, Size frame) {
  PreprocessOptions options = resolved.preprocess;
  if (resolved.tile.enabled) {
    options.region = TileGrid(resolved.tile, frame, options.region).tiles().front();
  }
  return options;
}

}  // namespace foveal
