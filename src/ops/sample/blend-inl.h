// The sampler's last step: footprints to pixels.

#if defined(FOVEAL_OPS_SAMPLE_BLEND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_SAMPLE_BLEND_INL_H
#undef FOVEAL_OPS_SAMPLE_BLEND_INL_H
#else
#define FOVEAL_OPS_SAMPLE_BLEND_INL_H
#endif

#include <bit>

#include "ops/cpu/samples-inl.h"
#include "ops/sample/locate-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<std::uint64_t> kU64;
using U64 = hn::Vec<hn::ScalableTag<std::uint64_t>>;

/// Pixels move as a power of two of bytes, and each overwrites the excess of the one before.
template <unsigned kPixelBytes>
void copy_nearest(const Footprints& footprints, int count, std::uint8_t* out) {
  for (std::size_t i = 0, end = count; i < end; i += kLanes) {
    const std::uint8_t* const base = footprints.sources[i / kLanes].base;
    HWY_UNROLL(8)
    for (int lane = 0; lane < kLanes; ++lane, out += kPixelBytes) {
      std::memcpy(out, base + footprints.offsets[i + lane], std::bit_ceil(kPixelBytes));
    }
  }
}

/// Eight bytes from each of offsets 0 and `kApart`, and in a second block from those four later.
/// Broadcasts and blends are much faster than a hardware gather.
template <int kApart>
HWY_INLINE U64 load_eights(const std::uint8_t* base, const std::int32_t* offsets) {
  const auto everywhere = [&](int i) HWY_ATTR {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, base + offsets[i], sizeof(bytes));
    return hn::Set(kU64, bytes);
  };
  const U64 low = hn::OddEven(everywhere(kApart), everywhere(0));
#if HWY_MAX_BYTES == 16
  return low;
#else
  return hn::ConcatUpperLower(kU64, hn::OddEven(everywhere(4 + kApart), everywhere(4)), low);
#endif
}

/// Byte i of each block becomes byte `source(i)`.
template <class Source>
HWY_INLINE U8 shuffle_of(const Source& source) {
  std::array<std::uint8_t, 16> table{};
  for (int i = 0; i < 16; ++i) {
    table[i] = static_cast<std::uint8_t>(source(i) % 16);
  }
  return hn::LoadDup128(kU8, table.data());
}

/// The four weights have 14 bits and add up to exactly 1, so a flat image stays flat.
template <int kChannels>
void blend_bytes(const Footprints& footprints, int count, std::uint8_t* out) {
  constexpr int kBits = 14;
  // Gives each of a block's two points a lane of (left 0, left 1, right 0, right 1), by channel,
  // and then each a lane of channels 2 and 3.
  const U8 by_channel =
      shuffle_of([](int i) { return i / 4 % 2 * 8 + i / 2 % 2 * kChannels + i / 8 * 2 + i % 2; });
  const U8 by_pixel = shuffle_of([](int i) { return i % kChannels * 4 + i / kChannels; });

  for (std::size_t i = 0, end = count; i < end; i += kLanes, out += kLanes * kChannels) {
    const auto fixed = [&](const PerPoint<float>& fractions, float one) HWY_ATTR {
      return hn::ConvertInRangeTo(kI32, hn::Mul(hn::Load(kF32, &fractions[i]), hn::Set(kF32, one)));
    };
    const auto paired = [](I32 first, I32 second) HWY_ATTR {
      return hn::BitCast(kI16, hn::Or(first, hn::ShiftLeft<16>(second)));
    };
    const I32 right = fixed(footprints.right, 1 << kBits);
    const I32 down = fixed(footprints.down, INT16_MAX);
    const I16 across = paired(hn::Sub(hn::Set(kI32, 1 << kBits), right), right);
    const I16 lower = hn::MulFixedPoint15(across, paired(down, down));

    std::array<I32, 4> sums;
    sums.fill(hn::Set(kI32, 1 << (kBits - 1)));
    const auto add_row = [&](const std::uint8_t* row, I16 weights) HWY_ATTR {
      const auto load = [&](int first) HWY_ATTR {
        const U64 pairs = load_eights<1>(row, &footprints.offsets[i + first]);
        return hn::BitCast(kU64, hn::TableLookupBytes(hn::BitCast(kU8, pairs), by_channel));
      };
      const U64 a = load(0);
      const U64 b = load(2);
      for (int c = 0; c < kChannels; ++c) {
        const U16 two = hn::BitCast(
            kU16, c < 2 ? hn::InterleaveLower(kU64, a, b) : hn::InterleaveUpper(kU64, a, b));
        const U16 one = c % 2 == 0 ? hn::And(two, hn::Set(kU16, 0xff)) : hn::ShiftRight<8>(two);
        sums[c] = hn::Add(sums[c], dot_pairs(one, weights));
      }
    };
    const auto [base, stride] = footprints.sources[i / kLanes];
    add_row(base, hn::Sub(across, lower));
    add_row(base + stride, lower);

    const auto level = [&](int c) HWY_ATTR { return hn::ShiftRight<kBits>(sums[c % kChannels]); };
    const U8 levels = pack_blocks(level(0), level(1), level(2), level(3));
    store_blocks(hn::TableLookupBytes(levels, by_pixel), out, out + 4 * kChannels);
  }
}

/// Exact where `t` is 0 or the two are equal, even beside an infinity or a NaN.
HWY_INLINE F32 lerp(F32 a, F32 b, F32 t) {
  return hn::IfThenElse(hn::Or(hn::Eq(t, hn::Zero(kF32)), hn::Eq(a, b)), a,
                        hn::Add(a, hn::Mul(t, hn::Sub(b, a))));
}

/// The first `kCount` samples at each of a vector of offsets.
template <class T, int kCount>
HWY_INLINE std::array<F32, kCount> load_samples(const std::uint8_t* row,
                                                const std::int32_t* offsets) {
  const hn::ScalableTag<std::uint32_t> u32;
  std::array<F32, kCount> samples;
  HWY_UNROLL(8)
  for (int k = 0; k < kCount; ++k) {
    const std::size_t byte = k * sizeof(T);
    const auto even = hn::BitCast(u32, load_eights<2>(row + byte / 8 * 8, offsets));
    const auto odd = hn::BitCast(u32, load_eights<2>(row + byte / 8 * 8, offsets + 1));
    const auto word =
        byte % 8 < 4 ? hn::OddEven(hn::DupEven(odd), even) : hn::OddEven(odd, hn::DupOdd(even));
    if constexpr (std::is_same_v<T, Half>) {
      const hn::Rebind<std::uint16_t, decltype(u32)> bits;
      const auto half = hn::TruncateTo(bits, k % 2 == 0 ? word : hn::ShiftRight<16>(word));
      samples[k] = hn::PromoteTo(kF32, hn::BitCast(hn::Rebind<Half, decltype(u32)>(), half));
    } else {
      samples[k] = hn::BitCast(kF32, word);
    }
  }
  return samples;
}

template <class T, int kChannels>
void blend_floats(const Footprints& footprints, int count, std::uint8_t* out) {
  using Bits = hwy::MakeUnsigned<T>;
  const hn::Rebind<Bits, hn::ScalableTag<float>> bits;
  auto* to = reinterpret_cast<Bits*>(out);
  for (std::size_t i = 0, end = count; i < end; i += kLanes, to += kLanes * kChannels) {
    const auto [base, stride] = footprints.sources[i / kLanes];
    const auto upper = load_samples<T, 2 * kChannels>(base, &footprints.offsets[i]);
    const auto lower = load_samples<T, 2 * kChannels>(base + stride, &footprints.offsets[i]);
    const F32 right = hn::Load(kF32, &footprints.right[i]);
    const F32 down = hn::Load(kF32, &footprints.down[i]);
    const auto channel = [&](int c) HWY_ATTR {
      const F32 value = lerp(lerp(upper[c], upper[kChannels + c], right),
                             lerp(lower[c], lower[kChannels + c], right), down);
      if constexpr (std::is_same_v<T, Half>) {
        return hn::BitCast(bits, hn::DemoteTo(hn::Rebind<Half, decltype(bits)>(), value));
      } else {
        return hn::BitCast(bits, value);
      }
    };
    if constexpr (kChannels == 1) {
      hn::StoreU(channel(0), bits, to);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(channel(0), channel(1), channel(2), bits, to);
    } else {
      hn::StoreInterleaved4(channel(0), channel(1), channel(2), channel(3), bits, to);
    }
  }
}

template <class T, int kChannels>
Kernel kernel_for(Interpolation interpolation) {
  constexpr unsigned kSize = sizeof(T) * kChannels;
  if (interpolation == Interpolation::nearest) {
    return {copy_nearest<kSize>, copy_patches<kSize>, kSize, std::bit_ceil(kSize)};
  }
  if constexpr (sizeof(T) == 1) {
    return {blend_bytes<kChannels>, copy_patches<kSize>, kSize, 8};
  } else {
    return {blend_floats<T, kChannels>, copy_patches<kSize>, kSize, round_up(2 * kSize, 8U)};
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
