#pragma once

#include "decode/decoder.h"
#include "pipeline/tiles.h"

namespace foveal {

// `results` has one for each of the grid's passes, in that pass's own coordinates.

/// The frame's result. Its times are the sums of the passes'.
Result merge_tiles(const TileGrid& grid, std::span<const Result> results,
                   const DecodeOptions& options);

/// Each object once, in the frame's coordinates and best first.
std::vector<Detection> merge_boxes(const TileGrid& grid, std::span<const Result> results,
                                   const DecodeOptions& options);

}  // namespace foveal
