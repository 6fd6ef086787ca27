#pragma once

#include <cstddef>
#include <span>

namespace foveal::ops {

/// The kernels take points whose coordinates are padded with zeros to a multiple of this.
inline constexpr int kDimensionStep = 16;

constexpr int padded_dimensions(int count) {
  return (count + kDimensionStep - 1) / kDimensionStep * kDimensionStep;
}

/// Points that somebody else owns, one after another.
struct Points {
  std::span<const float> values;
  int dimensions;

  [[nodiscard]] std::size_t size() const { return values.size() / dimensions; }
  [[nodiscard]] std::span<const float> operator[](std::size_t index) const {
    return values.subspan(index * dimensions, dimensions);
  }
  [[nodiscard]] Points slice(std::size_t first, std::size_t count) const {
    return {values.subspan(first * dimensions, count * dimensions), dimensions};
  }
};

/// Multiplies each point by a square matrix, given row by row, that is zero below its diagonal.
void project(Points points, std::span<const float> upper_triangle, std::span<float> out);

/// Scales a point to a length of 1, unless it has none, and then takes `mean` from it.
void centre_direction(std::span<float> point, std::span<const float> mean);

float squared_distance(std::span<const float> a, std::span<const float> b);

}  // namespace foveal::ops
