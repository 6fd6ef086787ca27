#pragma once

#include <array>

#include "foveal/preprocess.h"

namespace foveal::ops {

constexpr Homography shift(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }

/// `second` after `first`.
constexpr Homography product(const Homography& second, const Homography& first) {
  Homography both{};
  for (std::size_t i = 0; i < both.size(); ++i) {
    for (std::size_t k = 0; k < 3; ++k) {
      both[i] += second[i / 3 * 3 + k] * first[k * 3 + i % 3];
    }
  }
  return both;
}

/// The inverse times the determinant, which maps points as the inverse does.
constexpr Homography adjugate(const Homography& matrix) {
  const auto at = [&](std::size_t row, std::size_t column) {
    return matrix[row % 3 * 3 + column % 3];
  };
  Homography result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    const std::size_t row = i % 3;
    const std::size_t column = i / 3;
    result[i] = at(row + 1, column + 1) * at(row + 2, column + 2) -
                at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  return result;
}

constexpr std::array<double, 2> project(const Homography& m, double x, double y) {
  const double depth = m[6] * x + m[7] * y + m[8];
  return {(m[0] * x + m[1] * y + m[2]) / depth, (m[3] * x + m[4] * y + m[5]) / depth};
}

Box around_corners(const Homography& matrix, const Box& box);

Homography frame_to_tensor(const Geometry& geometry);

}  // namespace foveal::ops
