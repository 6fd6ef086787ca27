#include "ops/neighbours/index.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/cpu/dispatch.h"
#include "ops/neighbours/wide.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/neighbours/index.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

using Packed = NeighbourIndex::Packed;
constexpr int kGroup = NeighbourIndex::kGroup;
/// A query's bytes are unsigned, and small enough for a pair of products never to saturate.
constexpr int kQueryOffset = 64;

struct Scale {
  float step;
  float square;
};

/// Fills `codes` with whole numbers up to `largest` whose squares add up to 16 bits at most.
Scale encode(std::span<const float> point, float largest, std::int32_t* codes) {
  constexpr float kLength = 178;
  F32 squares = hn::Zero(kF32);
  F32 peak = hn::Zero(kF32);
  for (std::size_t i = 0; i < point.size(); i += kLanes) {
    const F32 values = hn::LoadU(kF32, &point[i]);
    squares = hn::MulAdd(values, values, squares);
    peak = hn::Max(peak, hn::Abs(values));
  }
  const float square = hn::ReduceSum(kF32, squares);
  float step = std::max({std::sqrt(square) / kLength, hn::ReduceMax(kF32, peak) / largest, 1e-9F});
  for (;; step *= 1.02F) {
    I32 length = hn::Zero(kI32);
    for (std::size_t i = 0; i < point.size(); i += kLanes) {
      const I32 code = hn::NearestInt(hn::Mul(hn::LoadU(kF32, &point[i]), hn::Set(kF32, 1 / step)));
      length = hn::Add(length, hn::Mul(code, code));
      hn::StoreU(code, kI32, codes + i);
    }
    if (hn::ReduceSum(kI32, length) <= INT16_MAX) {
      return {step, square};
    }
  }
}

Packed pack(Points points) {
  const int dimensions = points.dimensions;
  const std::size_t room = (points.size() + kGroup - 1) / kGroup * kGroup;
  Packed packed{dimensions, std::vector<std::int8_t>(room * dimensions),
                std::vector<std::int16_t>(room), std::vector<float>(room),
                std::vector<float>(room, INFINITY)};
  std::vector<std::int32_t> codes(dimensions);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Scale scale = encode(points[i], INT8_MAX, codes.data());
    packed.steps[i] = scale.step;
    packed.squares[i] = scale.square;
    packed.biases[i] =
        static_cast<std::int16_t>(-kQueryOffset * std::reduce(codes.begin(), codes.end()));
    std::int8_t* first = &packed.codes[i / kGroup * kGroup * dimensions + i % kGroup * 2];
    for (int d = 0; d < dimensions; ++d) {
      first[d / 2 * 2 * kGroup + d % 2] = static_cast<std::int8_t>(codes[d]);
    }
  }
  return packed;
}

/// Each pair of its bytes is there twice, since loading 32 bits into all lanes needs no shuffle.
Scale encode_query(std::span<const float> point, std::int32_t* pairs) {
  std::array<std::int32_t, kMostDimensions> codes;
  const Scale scale = encode(point, kQueryOffset - 1, codes.data());
  for (std::size_t i = 0; i < point.size() / 2; ++i) {
    pairs[i] = (codes[2 * i] + kQueryOffset + (codes[2 * i + 1] + kQueryOffset) * 256) * 0x10001;
  }
  return scale;
}

/// Calls `use(query, first point, distances)` for each vector of the points of one group. Those
/// are squared, and lack the query's own squared length.
template <int kQueries, class Use>
HWY_INLINE void measure_group(const Packed& packed, std::size_t group, const std::int32_t* pairs,
                              const Scale* scales, const Use& use) {
  constexpr int kPoints = 2 * kLanes;
  const std::ptrdiff_t length = packed.dimensions / 2;
  for (std::size_t first = group; first < group + kGroup; first += 2 * kPoints) {
    const std::int8_t* codes = &packed.codes[group * packed.dimensions + (first - group) * 2];
    std::array<std::array<I16, 2>, kQueries> sums;
    sums.fill(
        {hn::LoadU(kI16, &packed.biases[first]), hn::LoadU(kI16, &packed.biases[first + kPoints])});
#pragma GCC unroll 2
    for (std::ptrdiff_t i = 0; i < length; ++i, codes += 2 * kGroup) {
      const I8 left = hn::LoadU(kI8, codes);
      const I8 right = hn::LoadU(kI8, codes + kBytes);
#pragma GCC unroll 4
      for (int query = 0; query < kQueries; ++query) {
        const U8 pair = hn::BitCast(kU8, hn::Set(kI32, pairs[query * length + i]));
        sums[query] = {hn::Add(sums[query][0], hn::SatWidenMulPairwiseAdd(kI16, pair, left)),
                       hn::Add(sums[query][1], hn::SatWidenMulPairwiseAdd(kI16, pair, right))};
      }
    }
#pragma GCC unroll 4
    for (int query = 0; query < kQueries; ++query) {
      const F32 gain = hn::Set(kF32, 2 * scales[query].step);
      const auto finish = [&](std::size_t at, I32 products) HWY_ATTR {
        const F32 steps = hn::Mul(gain, hn::LoadU(kF32, &packed.steps[at]));
        use(query, at,
            hn::NegMulAdd(steps, hn::ConvertTo(kF32, products),
                          hn::LoadU(kF32, &packed.squares[at])));
      };
      finish(first, hn::PromoteLowerTo(kI32, sums[query][0]));
      finish(first + kLanes, hn::PromoteUpperTo(kI32, sums[query][0]));
      finish(first + 2 * kLanes, hn::PromoteLowerTo(kI32, sums[query][1]));
      finish(first + 3 * kLanes, hn::PromoteUpperTo(kI32, sums[query][1]));
    }
  }
}

/// The least value that each lane has seen, and where that vector began.
struct Least {
  F32 values;
  I32 firsts;

  static Least none() { return {hn::Set(kF32, INFINITY), hn::Zero(kI32)}; }

  HWY_INLINE void consider(std::size_t first, F32 more) {
    firsts = hn::IfThenElse(hn::RebindMask(kI32, hn::Lt(more, values)),
                            hn::Set(kI32, static_cast<int>(first)), firsts);
    values = hn::Min(values, more);
  }

  [[nodiscard]] int place() const {
    const auto is_least = hn::RebindMask(kI32, hn::Eq(values, hn::MinOfLanes(kF32, values)));
    return hn::ReduceMin(kI32, hn::IfThenElse(is_least, hn::Add(firsts, hn::Iota(kI32, 0)),
                                              hn::Set(kI32, INT32_MAX)));
  }
};

void search(const Packed& packed, Points queries, std::span<int> nearest) {
  constexpr int kTile = 4;
  constexpr std::size_t kBlock = NeighbourIndex::kBlock;
  const std::ptrdiff_t length = packed.dimensions / 2;
  std::vector<std::int32_t> pairs(kBlock * length);
  std::array<Scale, kBlock> scales{};
  std::array<Least, kBlock> least;
  for (std::size_t first = 0; first < queries.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, queries.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      scales[i] = encode_query(queries[first + i], &pairs[i * length]);
    }
#if HWY_TARGET == HWY_AVX2
    if (wide::is_supported()) {
      std::array<float, kBlock> steps{};
      std::ranges::transform(scales, steps.begin(), &Scale::step);
      wide::search(packed, pairs.data(), steps.data(), nearest.subspan(first, count));
      continue;
    }
#endif
    least.fill(Least::none());
    for (std::size_t group = 0; group < packed.steps.size(); group += kGroup) {
      for (std::size_t tile = 0; tile < count; tile += kTile) {
        measure_group<kTile>(packed, group, &pairs[tile * length], &scales[tile],
                             [&](int query, std::size_t at, F32 distances)
                                 HWY_ATTR { least[tile + query].consider(at, distances); });
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      nearest[first + i] = least[i].place();
    }
  }
}

std::vector<int> pick_farthest(const Packed& packed, Points points, int count) {
  // To the nearest pick. The picks themselves, and the last group's padding, are never taken.
  std::vector<float> gaps(points.size(), INFINITY);
  gaps.resize(packed.steps.size(), -INFINITY);
  std::vector<int> owners(gaps.size());
  std::vector<std::int32_t> pairs(packed.dimensions / 2);
  for (int pick = 0, next = 0; pick < std::min<std::int64_t>(count, points.size()); ++pick) {
    const Scale scale = encode_query(points[next], pairs.data());
    gaps[next] = -INFINITY;
    owners[next] = pick;
    Least farthest = Least::none();
    const auto narrow = [&](int /*query*/, std::size_t at, F32 distances) HWY_ATTR {
      const F32 before = hn::LoadU(kF32, &gaps[at]);
      const F32 now = hn::Min(before, hn::Add(distances, hn::Set(kF32, scale.square)));
      hn::StoreU(hn::IfThenElse(hn::RebindMask(kI32, hn::Lt(now, before)), hn::Set(kI32, pick),
                                hn::LoadU(kI32, &owners[at])),
                 kI32, &owners[at]);
      hn::StoreU(now, kF32, &gaps[at]);
      farthest.consider(at, hn::Neg(now));
    };
    for (std::size_t group = 0; group < gaps.size(); group += kGroup) {
      measure_group<1>(packed, group, pairs.data(), &scale, narrow);
    }
    next = farthest.place();
  }
  owners.resize(points.size());
  return owners;
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

NeighbourIndex::NeighbourIndex(Points points) : packed_(FOVEAL_DISPATCH(pack)(points)) {}

void NeighbourIndex::find_nearest(Points queries, std::span<int> nearest) const {
  FOVEAL_DISPATCH(search)(packed_, queries, nearest);
}

std::vector<int> NeighbourIndex::cover(Points points, int count) const {
  return FOVEAL_DISPATCH(pick_farthest)(packed_, points, count);
}

}  // namespace foveal::ops
#endif
