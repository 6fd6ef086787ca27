#include "ops/neighbours/wide.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cmath>

#define FOVEAL_WIDE [[gnu::target("avx512f,avx512bw")]]

// NOLINTBEGIN(portability-simd-intrinsics,modernize-avoid-c-arrays): std::array drops a vector's
// attributes.
namespace foveal::ops::wide {
namespace {

constexpr int kLanes = 16;
constexpr int kGroup = NeighbourIndex::kGroup;
constexpr int kTile = 8;

/// The least distance that each lane has seen, and its point.
struct Nearest {
  FOVEAL_WIDE void consider(const NeighbourIndex::Packed& packed, std::size_t first, float step,
                            __m256i products) {
    const __m512 gains =
        _mm512_mul_ps(_mm512_set1_ps(2 * step), _mm512_loadu_ps(&packed.steps[first]));
    const __m512 more = _mm512_fnmadd_ps(gains, _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(products)),
                                         _mm512_loadu_ps(&packed.squares[first]));
    const __mmask16 is_less = _mm512_cmplt_ps_mask(more, _mm512_load_ps(distances.data()));

    _mm512_mask_store_ps(distances.data(), is_less, more);
    _mm512_mask_store_epi32(firsts.data(), is_less, _mm512_set1_epi32(static_cast<int>(first)));
  }

  [[nodiscard]] int point() const {
    std::pair best{distances[0], firsts[0]};
    for (int lane = 1; lane < kLanes; ++lane) {
      best = std::min(best, {distances[lane], firsts[lane] + lane});
    }
    return best.second;
  }

  alignas(64) std::array<float, kLanes> distances;
  alignas(64) std::array<int, kLanes> firsts{};
};

FOVEAL_WIDE void measure_tile(const NeighbourIndex::Packed& packed, std::size_t group,
                              const std::int32_t* pairs, const float* steps, Nearest* nearest) {
  const std::ptrdiff_t length = packed.dimensions / 2;
  const std::int8_t* codes = &packed.codes[group * packed.dimensions];
  __m512i sums[kTile];
#pragma GCC unroll 8
  for (__m512i& sum : sums) {
    sum = _mm512_loadu_si512(&packed.biases[group]);
  }
  for (std::ptrdiff_t i = 0; i < length; ++i, codes += 2 * kGroup) {
    const __m512i points = _mm512_loadu_si512(codes);
#pragma GCC unroll 8
    for (int query = 0; query < kTile; ++query) {
      const __m512i pair = _mm512_set1_epi32(pairs[query * length + i]);
      sums[query] = _mm512_add_epi16(sums[query], _mm512_maddubs_epi16(pair, points));
    }
  }
#pragma GCC unroll 8
  for (int query = 0; query < kTile; ++query) {
    nearest[query].consider(packed, group, steps[query], _mm512_castsi512_si256(sums[query]));
    nearest[query].consider(packed, group + kLanes, steps[query],
                            _mm512_extracti64x4_epi64(sums[query], 1));
  }
}

template <int kRows>
FOVEAL_WIDE void project_rows(const float* in, std::ptrdiff_t side, const float* matrix,
                              float* out) {
  for (std::ptrdiff_t column = 0; column < side; column += kLanes) {
    __m512 sums[kRows] = {};
    for (std::ptrdiff_t i = 0; i < column + kLanes; ++i) {
      const __m512 weights = _mm512_loadu_ps(matrix + i * side + column);
#pragma GCC unroll 12
      for (int row = 0; row < kRows; ++row) {
        sums[row] = _mm512_fmadd_ps(_mm512_set1_ps(in[row * side + i]), weights, sums[row]);
      }
    }
#pragma GCC unroll 12
    for (int row = 0; row < kRows; ++row) {
      _mm512_storeu_ps(out + row * side + column, sums[row]);
    }
  }
}

}  // namespace

bool is_supported() { return __builtin_cpu_supports("avx512bw"); }

void search(const NeighbourIndex::Packed& packed, const std::int32_t* pairs, const float* steps,
            std::span<int> nearest) {
  std::array<Nearest, NeighbourIndex::kBlock> found;
  for (Nearest& one : found) {
    one.distances.fill(INFINITY);
  }
  for (std::size_t group = 0; group < packed.steps.size(); group += kGroup) {
    for (std::size_t tile = 0; tile < nearest.size(); tile += kTile) {
      measure_tile(packed, group, pairs + tile * packed.dimensions / 2, steps + tile, &found[tile]);
    }
  }
  std::ranges::transform(std::span(found).first(nearest.size()), nearest.begin(), &Nearest::point);
}

void project(Points points, const float* upper_triangle, float* out) {
  constexpr int kRows = 12;
  const int side = points.dimensions;
  std::size_t row = 0;
  for (; row + kRows <= points.size(); row += kRows) {
    project_rows<kRows>(points[row].data(), side, upper_triangle, out + row * side);
  }
  for (; row < points.size(); ++row) {
    project_rows<1>(points[row].data(), side, upper_triangle, out + row * side);
  }
}

}  // namespace foveal::ops::wide
// NOLINTEND(portability-simd-intrinsics,modernize-avoid-c-arrays)

#endif
