#pragma once

// The loops that pass over all of a model's scores.

#include <array>
#include <span>

namespace foveal::ops {

bool has_nan(std::span<const float> values);

/// Raises each of `highest` to its value, and returns the least and the largest of those. There are
/// as many values, at least one, and none is NaN.
std::array<float, 2> raise_to(std::span<const float> values, std::span<float> highest);

}  // namespace foveal::ops
