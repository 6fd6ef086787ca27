#pragma once

// Include this before any Highway header.
//
// The kernels are built on 128-bit blocks and on vectors of at most 256 bits, so targets with
// wider or scalable vectors use AVX2 or NEON. The others left out would add nothing.
#define HWY_DISABLED_TARGETS                                                                 \
  ((HWY_AVX2 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_NEON | \
   HWY_NEON_BF16 | HWY_RVV)

#include <hwy/targets.h>

#include <array>

namespace foveal::ops {

/// Our own choice, so that forcing a target leaves other users of Highway alone.
const hwy::ChosenTarget& chosen_target();

}  // namespace foveal::ops

/// The chosen target's version of a function in HWY_NAMESPACE. The table is laid out as that of
/// HWY_EXPORT, which cannot take move-only arguments.
#define FOVEAL_DISPATCH(function)                          \
  std::to_array<decltype(&HWY_STATIC_DISPATCH(function))>( \
      {nullptr, HWY_CHOOSE_TARGET_LIST(function),          \
       HWY_CHOOSE_FALLBACK(function)})[chosen_target().GetIndex()]
