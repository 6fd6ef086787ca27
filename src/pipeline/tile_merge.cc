#include "pipeline/tile_merge.h"

#include <algorithm>
#include <limits>
#include <map>

namespace foveal {
namespace {

template <class From, class To>
void paste_core(const Image& from, const Rect& tile, const Rect& core, const Image& to) {
  for (int y = core.y; y < core.y + core.height; ++y) {
    const auto* in = reinterpret_cast<const From*>(from.row(y - tile.y)) + (core.x - tile.x);
    std::copy_n(in, core.width, reinterpret_cast<To*>(to.row(y)) + core.x);
  }
}

/// A pixel takes its class from the tile in which it lies farthest from an edge, and only that tile
/// has counted it.
template <class Sample>
void stitch_masks(const TileGrid& grid, std::span<const Result> results, Result& merged) {
  constexpr Sample kUnseen = std::numeric_limits<Sample>::max();
  const auto [width, height] = grid.frame();
  merged.mask =
      Image({PixelFormat::gray, width, height, sizeof(Sample) > 1 ? DType::u16 : DType::u8});
  std::fill_n(reinterpret_cast<Sample*>(merged.mask.row(0)), std::int64_t{width} * height, kUnseen);
  std::map<int, Segment> segments;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Image& mask = results[i].mask;
    // A map of class numbers is wide only in the tiles that hold a high one.
    const auto paste =
        mask.dtype == DType::u8 ? paste_core<std::uint8_t, Sample> : paste_core<Sample, Sample>;
    paste(mask, grid.tiles()[i], grid.core(i), merged.mask);
    for (const Segment& segment : results[i].segments) {
      segments.try_emplace(segment.class_id, Segment{segment.class_id, segment.label})
          .first->second.pixels += segment.pixels;
    }
  }
  for (const auto& [class_id, segment] : segments) {
    merged.segments.push_back(segment);
  }
  std::ranges::sort(merged.segments, {},
                    [](const Segment& one) { return std::pair(-one.pixels, one.class_id); });
}

}  // namespace

Result merge_tiles(const TileGrid& grid, std::span<const Result> results,
                   const DecodeOptions& options) {
  const Result& first = results.front();
  Result merged{.size = grid.frame(),
                .background = first.background,
                .backend = first.backend,
                .device = first.device,
                .fallback = first.fallback};
  bool is_wide = false;
  for (const Result& result : results) {
    for (const auto stage : {&Timings::upload, &Timings::preprocess, &Timings::download,
                             &Timings::copy, &Timings::infer, &Timings::decode}) {
      merged.ms.*stage += result.ms.*stage;
    }
    is_wide |= result.mask.dtype == DType::u16;
  }
  if (options.type == DecodeType::segment) {
    (is_wide ? stitch_masks<std::uint16_t> : stitch_masks<std::uint8_t>)(grid, results, merged);
  } else {
    merged.detections = merge_boxes(grid, results, options);
  }
  return merged;
}

}  // namespace foveal
