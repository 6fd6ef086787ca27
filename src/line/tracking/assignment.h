#pragma once

#include <span>
#include <vector>

namespace foveal::tracking {

struct Pairing {
  int row;
  int column;
  /// Above 0.
  double gain;
};

/// The pairs with the greatest gain in all, of which no two share a row or a column. The candidates
/// are in the order of their rows.
std::vector<Pairing> best_pairs(std::span<const Pairing> candidates);

}  // namespace foveal::tracking
