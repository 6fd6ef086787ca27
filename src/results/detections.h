#pragma once

// What decoders and tiles do to detections.

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "foveal/preprocess.h"
#include "ops/regions/polygon.h"
#include "results/attribute.h"

namespace foveal {

/// Maps a box from the model's input to the frame, and clips it to the region.
Box place_in_frame(const Box& box, const Geometry& geometry);
Box box_around(const ops::Polygon& points);
Box clipped(const Box& box, const Rect& region);

inline double box_iou(const Box& a, const Box& b) {
  const float width = std::min(a.x2, b.x2) - std::max(a.x1, b.x1);
  const float height = std::min(a.y2, b.y2) - std::max(a.y1, b.y1);
  if (width <= 0 || height <= 0) {
    // Clipping to the frame can leave a box with no area.
    return a == b ? 1 : 0;
  }
  const auto area = [](const Box& box) { return double{box.x2 - box.x1} * (box.y2 - box.y1); };
  const double shared = double{width} * height;
  return shared / (area(a) + area(b) - shared);
}

/// From the coordinates of a tile to the frame's.
Detection in_frame(Detection detection, const Rect& tile);

/// Set if there are `most` of them.
std::optional<FullList> full_at(std::span<const Detection> detections, int most);

/// The one that may have lost the higher score.
inline std::optional<FullList> fuller(const std::optional<FullList>& a,
                                      const std::optional<FullList>& b) {
  return !b || (a && a->score >= b->score) ? a : b;
}

/// Each object of the tiles once, in the frame's coordinates and best first.
std::vector<Detection> merge_boxes(const TileGrid& grid, std::span<const Result> tiles,
                                   const Reporting& reporting);

}  // namespace foveal
