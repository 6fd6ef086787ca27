// Samples of any type as f32 lanes, and back.

#if defined(FOVEAL_OPS_CPU_SAMPLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_SAMPLES_INL_H
#undef FOVEAL_OPS_CPU_SAMPLES_INL_H
#else
#define FOVEAL_OPS_CPU_SAMPLES_INL_H
#endif

#include <type_traits>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

using Half = hwy::float16_t;

template <class T>
HWY_INLINE F32 load_as_f32(const T* in) {
  const auto samples = hn::LoadU(hn::Rebind<T, hn::ScalableTag<float>>(), in);
  if constexpr (std::is_same_v<T, float>) {
    return samples;
  } else if constexpr (std::is_same_v<T, Half>) {
    return hn::PromoteTo(kF32, samples);
  } else {
    return hn::ConvertTo(kF32, hn::PromoteTo(kI32, samples));
  }
}

/// Rounds to even, and saturates an integer.
template <class T>
HWY_INLINE void store_as(F32 values, T* out) {
  const hn::Rebind<T, hn::ScalableTag<float>> narrow;
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(values, kF32, out);
  } else if constexpr (std::is_same_v<T, Half>) {
    hn::StoreU(hn::DemoteTo(narrow, values), narrow, out);
  } else {
    hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(values)), narrow, out);
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
