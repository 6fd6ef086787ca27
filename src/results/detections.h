#pragma once

// What decoders and tiles do to detections.

#include <optional>
#include <span>
#include <vector>

#include "foveal/preprocess.h"
#include "results/attribute.h"

namespace foveal {

/// Maps a detection from the model's input to the frame, and clips it to the region.
void place_in_frame(Detection& detection, const Geometry& geometry);

/// Maps each of its attributes.
void map_attributes(Detection& detection, const PointMap& map);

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
