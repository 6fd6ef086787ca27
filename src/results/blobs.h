#pragma once

// A segmenter's connected regions as detections.

#include <span>
#include <string>
#include <vector>
#include "foveal/result.h"
#include "ops/regions/region.h"
#include "results/tile_grid.h"

namespace foveal {

/// All the pixels of one class.
struct ClassRegion {
  int class_id;
  std::string label;
  ops::Region pixels;
};

/// The `most` largest of their connected regions, largest first. Each scores 1.
std::vector<Detection> find_blobs(std::span<const ClassRegion> classes, int most);

/// The blobs that those of the tiles' cores make up together.
std::vector<Detection> merge_blobs(const TileGrid& grid, std::span<const Result> tiles, int most);

}  // namespace foveal
