#include "ops/cpu/float_resize.h"

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/float_resize.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

void add_row(const float* row, float weight, int count, float* sums) {
  for (std::ptrdiff_t i = 0; i < count; i += kLanes) {
    const F32 term = hn::Mul(hn::Load(kF32, row + i), hn::Set(kF32, weight));
    hn::Store(hn::Add(hn::Load(kF32, sums + i), term), kF32, sums + i);
  }
}

void sum_taps(const float* row, const Lines<std::int32_t>& indices, const Lines<float>& weights,
              int taps, float gain, int count, float* out) {
  for (std::ptrdiff_t i = 0; i < count; i += kLanes) {
    F32 sum = hn::Zero(kF32);
    for (int tap = 0; tap < taps; ++tap) {
      const F32 weight = hn::Load(kF32, weights[tap] + i);
      const F32 samples = hn::GatherIndex(kF32, row, hn::Load(kI32, indices[tap] + i));
      // An unused tap must not bring in a neighbour's NaN.
      sum = hn::Add(sum,
                    hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(kF32)), hn::Mul(samples, weight)));
    }
    hn::Store(hn::Mul(sum, hn::Set(kF32, gain)), kF32, out + i);
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

FloatResizer::FloatResizer(const ResizePlan& plan, int channels)
    : plan_(plan),
      source_samples_((plan.x.highest_index() - plan.x.lowest_index() + 1) * channels),
      samples_(plan.x.outputs() * channels),
      ring_(plan.y.count, source_samples_),
      column_sums_(1, source_samples_),
      result_(1, samples_),
      indices_(plan.x.count, samples_),
      weights_(plan.x.count, samples_) {
  const Taps& x = plan.x;
  for (int tap = 0; tap < x.count; ++tap) {
    for (int i = 0; i < samples_; ++i) {
      indices_[tap][i] = (x.index(i / channels, tap) - x.lowest_index()) * channels + i % channels;
      weights_[tap][i] = x.weights[x.at(i / channels, tap)];
    }
  }
}

std::span<const float> FloatResizer::blend(int y) {
  const Taps& taps = plan_.y;
  std::fill_n(column_sums_[0], source_samples_, 0);
  for (int tap = 0; tap < taps.count; ++tap) {
    if (const float weight = taps.weights[taps.at(y, tap)]; weight != 0) {
      FOVEAL_DISPATCH(add_row)(ring_[taps.index(y, tap) % taps.count], weight, source_samples_,
                               column_sums_[0]);
    }
  }
  FOVEAL_DISPATCH(sum_taps)(column_sums_[0], indices_, weights_, plan_.x.count, plan_.gain(),
                            samples_, result_[0]);
  return {result_[0], static_cast<std::size_t>(samples_)};
}

}  // namespace foveal::ops
#endif
