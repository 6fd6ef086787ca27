// One core's peak arithmetic in f32, in its widest vectors.

#include <array>

#include "contest.h"

namespace foveal::bench {
namespace {

using Four [[gnu::vector_size(16)]] = float;
using Eight [[gnu::vector_size(32)]] = float;
using Sixteen [[gnu::vector_size(64)]] = float;

/// Enough sums that none waits for its last result, and few enough to stay in registers.
template <class Vector>
[[gnu::always_inline]] inline void multiply_and_add() {
  constexpr int kLanes = sizeof(Vector) / sizeof(float);
  constexpr int kSums = 12;
  static volatile float unknown = 0.5F;
  const Vector gain = Vector{} + unknown;
  std::array<Vector, kSums> sums{};
  for (Vector& sum : sums) {
    sum = Vector{} + unknown;
  }
  for (int step = 0; step < 1'000'000'000 / (2 * kSums * kLanes); ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) {
      sum = sum * gain + gain;
    }
  }
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < kLanes; ++lane) {
      unknown = sum[lane] / 2;
    }
  }
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void in_512_bits() { multiply_and_add<Sixteen>(); }
[[gnu::target("avx2,fma")]] void in_256_bits() { multiply_and_add<Eight>(); }
void billion_operations() { __builtin_cpu_supports("avx512f") ? in_512_bits() : in_256_bits(); }
#else
void billion_operations() { multiply_and_add<Four>(); }
#endif

}  // namespace

void peak_suite() { contest("Operations", {{"Billion", billion_operations}}); }

}  // namespace foveal::bench
