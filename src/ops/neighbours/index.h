#pragma once

// Nearest neighbours by an exhaustive search in bytes.
//
// Each point has its own scale, at which its length is at most 181. The product of two then fits
// 16 bits whatever its partial sums do, so a multiplication and an addition serve 32 coordinates,
// and nothing is widened until the end. A product is off by about 0.2 % of the two lengths'.

#include <cstdint>
#include <span>
#include <vector>

#include "ops/neighbours/points.h"

namespace foveal::ops {

inline constexpr int kMostDimensions = 2048;

/// Any thread may search it. All points and queries must have finite squared lengths.
class NeighbourIndex {
 public:
  /// Points are stored in groups of so many.
  static constexpr int kGroup = 32;
  /// So many queries are searched for together. They and one group stay in the first cache.
  static constexpr std::size_t kBlock = 32;

  struct Packed {
    int dimensions = 0;
    /// By group, then by pair of coordinates, then by point.
    std::vector<std::int8_t> codes;
    /// For each point: what cancels the offset of a query's bytes, the value of a code of 1, and
    /// the squared length.
    std::vector<std::int16_t> biases;
    std::vector<float> steps;
    std::vector<float> squares;
  };

  /// Takes at least one.
  explicit NeighbourIndex(Points points);

  /// Finds for each query a point that is the nearest, or as near within the search's precision.
  void find_nearest(Points queries, std::span<int> nearest) const;

  /// Picks up to `count` of the points, each the farthest from those before it, and returns for
  /// each point the number of the pick that is nearest to it. `points` are those of the index.
  [[nodiscard]] std::vector<int> cover(Points points, int count) const;

 private:
  Packed packed_;
};

}  // namespace foveal::ops
