#pragma once

// Sets of pixels, as runs. Their memory and their time grow with their outlines.

#include <compare>
#include <cstdint>
#include <span>
#include <vector>
#include "foveal/ops.h"

namespace foveal::ops {

/// The pixels of row `y` from `begin` up to `end`.
struct Run {
  int y;
  int begin;
  int end;

  auto operator<=>(const Run&) const = default;
};

/// Runs in reading order, of which no two touch within a row.
using Region = std::vector<Run>;
using RegionView = std::span<const Run>;

std::int64_t pixels_in(RegionView region);
std::int64_t pixels_in_both(RegionView a, RegionView b);
Rect bounds_of(RegionView region);

/// The region that any runs cover.
Region united(std::vector<Run> runs);

/// In the order of their first pixels. `diagonally` joins pixels that share only a corner.
std::vector<Region> components_of(RegionView region, bool diagonally = true);

/// Of one component, as OpenCV's CHAIN_APPROX_SIMPLE has it.
Contour outer_contour(RegionView component);

/// The distance between the centres of its two farthest pixels, plus one.
double length_of(RegionView region);

/// Fills a grey u8 image, which shows `area`, with 255 in the region and 0 elsewhere.
void paint(RegionView region, Rect area, const MutableImageView& out);

}  // namespace foveal::ops
