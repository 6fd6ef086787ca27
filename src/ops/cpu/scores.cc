#include "ops/cpu/scores.h"

#include <algorithm>
#include <cmath>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/scores.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

bool find_nan(std::span<const float> values) {
  auto found = hn::MaskFalse(kF32);
  for (; values.size() >= 2 * kLanes; values = values.subspan(2 * kLanes)) {
    prefetch_next_page<2 * kBytes>(values.data());
    found = hn::Or(
        found, hn::IsEitherNaN(hn::LoadU(kF32, values.data()), hn::LoadU(kF32, &values[kLanes])));
  }
  return !hn::AllFalse(kF32, found) ||
         std::ranges::any_of(values, [](float one) { return std::isnan(one); });
}

std::array<float, 2> raise_highest(std::span<const float> values, std::span<float> highest) {
  F32 low = hn::Set(kF32, values.front());
  F32 high = low;
  std::size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    const F32 some = hn::LoadU(kF32, &values[i]);
    low = hn::Min(low, some);
    high = hn::Max(high, some);
    hn::StoreU(hn::Max(some, hn::LoadU(kF32, &highest[i])), kF32, &highest[i]);
  }
  std::array range{hn::ReduceMin(kF32, low), hn::ReduceMax(kF32, high)};
  for (; i < values.size(); ++i) {
    range = {std::min(range[0], values[i]), std::max(range[1], values[i])};
    highest[i] = std::max(highest[i], values[i]);
  }
  return range;
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

bool has_nan(std::span<const float> values) { return FOVEAL_DISPATCH(find_nan)(values); }

std::array<float, 2> raise_to(std::span<const float> values, std::span<float> highest) {
  return FOVEAL_DISPATCH(raise_highest)(values, highest);
}

}  // namespace foveal::ops
#endif
