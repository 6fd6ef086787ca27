#pragma once

#include <span>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal {

/// The recipe's [tile] table.
struct TileOptions {
  bool enabled = false;
  Size size;
  /// Pixels, or below 1 a fraction of the size.
  double overlap = 0.2;
  bool whole_frame = false;
};

/// The pixels that neighbouring tiles share along a side of this length.
int overlap_along(const TileOptions& options, int side);

/// The fewest tiles of one size that cover a region with enough overlap, evenly spread.
class TileGrid {
 public:
  /// An empty region is the whole frame.
  TileGrid(const TileOptions& options, Size frame, Rect region);

  [[nodiscard]] Size frame() const { return frame_; }
  [[nodiscard]] const Rect& region() const { return region_; }
  /// Row by row.
  [[nodiscard]] std::span<const Rect> tiles() const { return passes().first(count_); }
  /// What the model runs on: the tiles, and after them perhaps the whole region.
  [[nodiscard]] std::span<const Rect> passes() const { return passes_; }
  /// The part of a tile up to the middle of each overlap. The cores cover the region once.
  [[nodiscard]] Rect core(std::size_t tile) const;

 private:
  Size frame_;
  Rect region_;
  std::size_t columns_ = 0;
  std::size_t count_ = 0;
  std::vector<Rect> passes_;
};

inline Box box_of(const Rect& rect) {
  return {static_cast<float>(rect.x), static_cast<float>(rect.y),
          static_cast<float>(rect.x + rect.width), static_cast<float>(rect.y + rect.height)};
}

}  // namespace foveal
