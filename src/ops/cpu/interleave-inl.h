// Between planes and packed pixels.

#if defined(FOVEAL_OPS_CPU_INTERLEAVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_INTERLEAVE_INL_H
#undef FOVEAL_OPS_CPU_INTERLEAVE_INL_H
#else
#define FOVEAL_OPS_CPU_INTERLEAVE_INL_H
#endif

#include <algorithm>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// Calls `step(i)` for vectors of `kStep` items that cover `count`. The last may overlap the one
/// before it, so that none reaches past the end. Returns false if there are too few items for one.
template <int kStep, class Step>
HWY_INLINE bool cover_exactly(std::ptrdiff_t count, const Step& step) {
  if (count < kStep) {
    return false;
  }
  for (std::ptrdiff_t i = 0; i < count; i += kStep) {
    step(std::min(i, count - kStep));
  }
  return true;
}

/// Touches exactly `width` pixels on either side.
template <int kChannels, class T, class From, std::size_t kSize>
void interleave(const std::array<From*, kSize> planes, std::ptrdiff_t width, T* out) {
  const hn::ScalableTag<T> d;
  const auto step = [&](std::ptrdiff_t x) HWY_ATTR {
    const auto at = [&](int i) HWY_ATTR { return hn::LoadU(d, planes[i] + x); };
    if constexpr (kChannels == 2) {
      hn::StoreInterleaved2(at(0), at(1), d, out + 2 * x);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(at(0), at(1), at(2), d, out + 3 * x);
    } else {
      hn::StoreInterleaved4(at(0), at(1), at(2), at(3), d, out + 4 * x);
    }
  };
  if (!cover_exactly<kBytes / sizeof(T)>(width, step)) {
    for (std::ptrdiff_t i = 0; i < width * kChannels; ++i) {
      out[i] = planes[i % kChannels][i / kChannels];
    }
  }
}

/// One channel of a vector's worth of three-byte pixels. Its 16 bytes in three blocks all lie at
/// different places, so two blends and a shuffle collect them, where Highway takes three shuffles.
template <int kChannel>
HWY_INLINE U8 channel_of_three(const std::uint8_t* in) {
  alignas(16) static constexpr auto kTables = [] {
    std::array<std::array<std::uint8_t, 16>, 4> tables{};
    for (int pixel = 0; pixel < 16; ++pixel) {
      const int byte = 3 * pixel + kChannel;
      tables[byte / 16][byte % 16] = 0xff;
      tables[3][pixel] = byte % 16;
    }
    return tables;
  }();
  const auto table = [](int i) HWY_ATTR { return hn::LoadDup128(kU8, kTables[i].data()); };
  const auto block = [in](int i) HWY_ATTR { return load_blocks(in + 16 * i, in + 48 + 16 * i); };
  const U8 later = hn::IfVecThenElse(table(1), block(1), block(2));
  return hn::TableLookupBytes(hn::IfVecThenElse(table(0), block(0), later), table(3));
}

template <int kChannels, class T, std::size_t kSize>
void deinterleave(const T* in, std::ptrdiff_t width, const std::array<T*, kSize> planes) {
  const hn::ScalableTag<T> d;
  const auto step = [&](std::ptrdiff_t x) HWY_ATTR {
    std::array<hn::Vec<decltype(d)>, 4> v{};
    if constexpr (kChannels == 3 && std::is_same_v<T, std::uint8_t> && HWY_ARCH_X86 != 0) {
      v = {channel_of_three<0>(in + 3 * x), channel_of_three<1>(in + 3 * x),
           channel_of_three<2>(in + 3 * x)};
    } else if constexpr (kChannels == 2) {
      hn::LoadInterleaved2(d, in + 2 * x, v[0], v[1]);
    } else if constexpr (kChannels == 3) {
      hn::LoadInterleaved3(d, in + 3 * x, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(d, in + 4 * x, v[0], v[1], v[2], v[3]);
    }
    for (int i = 0; i < kChannels; ++i) {
      hn::StoreU(v[i], d, planes[i] + x);
    }
  };
  if (!cover_exactly<kBytes / sizeof(T)>(width, step)) {
    for (std::ptrdiff_t i = 0; i < width * kChannels; ++i) {
      planes[i % kChannels][i / kChannels] = in[i];
    }
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
