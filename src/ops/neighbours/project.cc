#include "ops/neighbours/points.h"

#include <algorithm>

#include "ops/cpu/dispatch.h"
#include "ops/neighbours/wide.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/neighbours/project.cc"
#include <hwy/foreach_target.h>
#include <cmath>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// Two vectors of the coordinates of `kRows` points, from `column` on.
template <int kRows>
HWY_INLINE void project_tile(const float* in, std::ptrdiff_t side, const float* matrix, int column,
                             float* out) {
  std::array<std::array<F32, 2>, kRows> sums;
  sums.fill({hn::Zero(kF32), hn::Zero(kF32)});
  for (int i = 0; i < column + 2 * kLanes; ++i) {
    const F32 left = hn::LoadU(kF32, matrix + i * side + column);
    const F32 right = hn::LoadU(kF32, matrix + i * side + column + kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const F32 value = hn::Set(kF32, in[row * side + i]);
      sums[row] = {hn::MulAdd(value, left, sums[row][0]), hn::MulAdd(value, right, sums[row][1])};
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    hn::StoreU(sums[row][0], kF32, out + row * side + column);
    hn::StoreU(sums[row][1], kF32, out + row * side + column + kLanes);
  }
}

void project_points(Points points, const float* matrix, float* out) {
#if HWY_TARGET == HWY_AVX2
  if (wide::is_supported()) {
    return wide::project(points, matrix, out);
  }
#endif
  constexpr int kRows = 6;
  // These stay in the cache while each strip of the matrix passes over them.
  constexpr std::size_t kBlock = 8 * kRows;
  const int side = points.dimensions;
  for (std::size_t first = 0; first < points.size(); first += kBlock) {
    const std::size_t end = std::min(first + kBlock, points.size());
    for (int column = 0; column < side; column += 2 * kLanes) {
      std::size_t row = first;
      for (; row + kRows <= end; row += kRows) {
        project_tile<kRows>(points[row].data(), side, matrix, column, out + row * side);
      }
      for (; row < end; ++row) {
        project_tile<1>(points[row].data(), side, matrix, column, out + row * side);
      }
    }
  }
}

void scale_and_shift(std::span<float> point, const float* mean) {
  F32 squares = hn::Zero(kF32);
  for (std::size_t i = 0; i < point.size(); i += kLanes) {
    squares = hn::MulAdd(hn::LoadU(kF32, &point[i]), hn::LoadU(kF32, &point[i]), squares);
  }
  const F32 gain = hn::Set(kF32, 1 / std::max(std::sqrt(hn::ReduceSum(kF32, squares)), 1e-12F));
  for (std::size_t i = 0; i < point.size(); i += kLanes) {
    hn::StoreU(hn::MulSub(hn::LoadU(kF32, &point[i]), gain, hn::LoadU(kF32, mean + i)), kF32,
               &point[i]);
  }
}

float sum_squared_differences(std::span<const float> a, const float* b) {
  F32 sum = hn::Zero(kF32);
  for (std::size_t i = 0; i < a.size(); i += kLanes) {
    const F32 difference = hn::Sub(hn::LoadU(kF32, &a[i]), hn::LoadU(kF32, b + i));
    sum = hn::MulAdd(difference, difference, sum);
  }
  return hn::ReduceSum(kF32, sum);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void project(Points points, std::span<const float> upper_triangle, std::span<float> out) {
  FOVEAL_DISPATCH(project_points)(points, upper_triangle.data(), out.data());
}

void centre_direction(std::span<float> point, std::span<const float> mean) {
  FOVEAL_DISPATCH(scale_and_shift)(point, mean.data());
}

float squared_distance(std::span<const float> a, std::span<const float> b) {
  return FOVEAL_DISPATCH(sum_squared_differences)(a, b.data());
}

}  // namespace foveal::ops
#endif
