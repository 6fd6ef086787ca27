#pragma once

// From a map of cells to a mask of the frame's pixels.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal {

/// A score for each channel of each cell. The highest wins, and of equal ones the first.
struct CellScores {
  const float* values;
  int channels;
  /// In elements.
  std::ptrdiff_t cell_step;
  std::ptrdiff_t channel_step;
  /// Where no score is above this, the winner is `channels`.
  float floor = -INFINITY;
};

/// Fills `winners`, which has a place for each cell.
void find_winners(const CellScores& scores, std::span<std::uint16_t> winners);

/// The winners of a map that covers the whole tensor, at any resolution.
struct CellMap {
  Size size;
  std::span<const std::uint16_t> winners;
  /// What the mask holds for each winner.
  std::span<const std::uint16_t> classes;
  /// If set, a pixel gets the winner of these when they are enlarged bilinearly, as by PyTorch's
  /// interpolate. Otherwise it gets that of the cell at its centre.
  const CellScores* scores = nullptr;
};

/// The mask's value for a pixel that has no class, or that the model did not see.
inline constexpr std::uint16_t kNoClass = UINT16_MAX;

/// Fills `mask`, which is grey, u8 or u16, and of the frame's size. Returns the pixels of each
/// winner.
std::vector<std::int64_t> paint_mask(const CellMap& map, const Geometry& geometry,
                                     const MutableImageView& mask);

}  // namespace foveal
