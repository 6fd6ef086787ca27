#pragma once

// The two loops that take a bank's time, in vectors of 512 bits. The AVX2 target calls them on a
// CPU that has those, since the backbone's runtime uses them too. The results are the same.

#include <cstdint>
#include <span>

#include "ops/neighbours/index.h"

namespace foveal::ops::wide {

/// The others exist only on x86-64, and need this.
bool is_supported();

/// For a block of encoded queries, each with its `pairs` and the value of its code of 1. `pairs`
/// and `steps` have room for a whole block.
void search(const NeighbourIndex::Packed& packed, const std::int32_t* pairs, const float* steps,
            std::span<int> nearest);

void project(Points points, const float* upper_triangle, float* out);

}  // namespace foveal::ops::wide
