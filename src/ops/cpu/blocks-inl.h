// Vectors as one or two 128-bit blocks, within which shuffles are cheap on every target.

#if defined(FOVEAL_OPS_CPU_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_BLOCKS_INL_H
#undef FOVEAL_OPS_CPU_BLOCKS_INL_H
#else
#define FOVEAL_OPS_CPU_BLOCKS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<std::uint8_t> kU8;
inline constexpr hn::ScalableTag<std::int8_t> kI8;
inline constexpr hn::ScalableTag<std::uint16_t> kU16;
inline constexpr hn::ScalableTag<std::int16_t> kI16;
inline constexpr hn::ScalableTag<std::int32_t> kI32;
inline constexpr hn::ScalableTag<float> kF32;

using U8 = hn::Vec<hn::ScalableTag<std::uint8_t>>;
using I8 = hn::Vec<hn::ScalableTag<std::int8_t>>;
using U16 = hn::Vec<hn::ScalableTag<std::uint16_t>>;
using I16 = hn::Vec<hn::ScalableTag<std::int16_t>>;
using I32 = hn::Vec<hn::ScalableTag<std::int32_t>>;
using F32 = hn::Vec<hn::ScalableTag<float>>;

/// The bytes, the blocks and the 32-bit lanes of a vector.
inline constexpr int kBytes = HWY_MAX_BYTES;
inline constexpr int kBlocks = kBytes / 16;
inline constexpr int kLanes = kBytes / 4;
static_assert(kBlocks == 1 || kBlocks == 2);

/// Calls `use(count)`, with a compile-time constant if it is from 1 to `kMost`, so that a loop over
/// taps unrolls.
template <int kMost, class Use>
HWY_INLINE void with_count(int count, const Use& use) {
  if constexpr (kMost == 0) {
    use(count);
  } else if (count == kMost) {
    use(std::integral_constant<int, kMost>());
  } else {
    with_count<kMost - 1>(count, use);
  }
}

/// For a loop that does little but move `kSize` bytes a step. It asks for those a page further on,
/// since the hardware's own prefetcher stops at a page's end.
template <int kSize, class T>
HWY_INLINE void prefetch_next_page(T* step) {
  constexpr int kPage = 4096;
  constexpr int kForWriting = std::is_const_v<T> ? 0 : 1;
  for (int i = 0; i < kSize; i += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(step) + kPage + i, kForWriting);
  }
}

/// A 128-bit vector takes only `low`.
HWY_INLINE U8 load_blocks(const std::uint8_t* low, [[maybe_unused]] const std::uint8_t* high) {
#if HWY_MAX_BYTES == 16
  return hn::LoadU(kU8, low);
#else
  const hn::Full128<std::uint8_t> block;
  return hn::Combine(kU8, hn::LoadU(block, high), hn::LoadU(block, low));
#endif
}

HWY_INLINE void store_blocks(U8 vector, std::uint8_t* low, [[maybe_unused]] std::uint8_t* high) {
#if HWY_MAX_BYTES == 16
  hn::StoreU(vector, kU8, low);
#else
  const hn::Full128<std::uint8_t> block;
  hn::StoreU(hn::LowerHalf(block, vector), block, low);
  hn::StoreU(hn::UpperHalf(block, vector), block, high);
#endif
}

/// Swaps lane j of vector i with lane i of vector j, in each block, for lanes of 32 bits.
HWY_INLINE std::array<U8, 4> transpose_words(const std::array<U8, 4>& rows) {
  const hn::ScalableTag<std::uint64_t> u64;
  const auto word = [&](int i) HWY_ATTR { return hn::BitCast(kI32, rows[i]); };
  const auto low01 = hn::BitCast(u64, hn::InterleaveLower(kI32, word(0), word(1)));
  const auto low23 = hn::BitCast(u64, hn::InterleaveLower(kI32, word(2), word(3)));
  const auto high01 = hn::BitCast(u64, hn::InterleaveUpper(kI32, word(0), word(1)));
  const auto high23 = hn::BitCast(u64, hn::InterleaveUpper(kI32, word(2), word(3)));
  return {hn::BitCast(kU8, hn::InterleaveLower(u64, low01, low23)),
          hn::BitCast(kU8, hn::InterleaveUpper(u64, low01, low23)),
          hn::BitCast(kU8, hn::InterleaveLower(u64, high01, high23)),
          hn::BitCast(kU8, hn::InterleaveUpper(u64, high01, high23))};
}

/// Saturates to bytes. Each block of the result holds that block of a, then of b, c and d.
HWY_INLINE U8 pack_blocks(I32 a, I32 b, I32 c, I32 d) {
  return hn::ReorderDemote2To(kU8, hn::ReorderDemote2To(kI16, a, b),
                              hn::ReorderDemote2To(kI16, c, d));
}

/// Pairs each byte of `a` with that of `b`, as 16-bit values, in the order that pack_blocks undoes.
HWY_INLINE std::array<U8, 4> widen_pairs(U8 a, U8 b) {
  const U8 low = hn::InterleaveLower(kU8, a, b);
  const U8 high = hn::InterleaveUpper(kU8, a, b);
  const U8 zero = hn::Zero(kU8);
  return {hn::InterleaveLower(kU8, low, zero), hn::InterleaveUpper(kU8, low, zero),
          hn::InterleaveLower(kU8, high, zero), hn::InterleaveUpper(kU8, high, zero)};
}

/// Bytes as 32-bit values, in the order that pack_blocks undoes.
HWY_INLINE std::array<I32, 4> widen(U8 bytes) {
  const std::array words = widen_pairs(bytes, hn::Zero(kU8));
  return {hn::BitCast(kI32, words[0]), hn::BitCast(kI32, words[1]), hn::BitCast(kI32, words[2]),
          hn::BitCast(kI32, words[3])};
}

/// Saturates to bytes. Byte k of each 32-bit lane comes from that lane of the k-th vector.
HWY_INLINE U8 pack_lanes(I32 a, I32 b, I32 c, I32 d) {
  const U8 transposed =
      hn::Dup128VecFromValues(kU8, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return hn::TableLookupBytes(pack_blocks(a, b, c, d), transposed);
}

/// The inverse of pack_lanes.
HWY_INLINE std::array<I32, 4> lane_bytes(U8 bytes) {
  const auto words = hn::BitCast(hn::ScalableTag<std::uint32_t>(), bytes);
  const I32 mask = hn::Set(kI32, 0xff);
  return {hn::And(hn::BitCast(kI32, words), mask),
          hn::And(hn::BitCast(kI32, hn::ShiftRight<8>(words)), mask),
          hn::And(hn::BitCast(kI32, hn::ShiftRight<16>(words)), mask),
          hn::BitCast(kI32, hn::ShiftRight<24>(words))};
}

/// Saturates to bytes: all of a, then of b, c and d.
HWY_INLINE U8 pack_in_order(I32 a, I32 b, I32 c, I32 d) {
#if HWY_MAX_BYTES == 16
  return pack_blocks(a, b, c, d);
#else
  alignas(32) constexpr std::array<std::int32_t, 8> kOrder{0, 4, 1, 5, 2, 6, 3, 7};
  return hn::BitCast(kU8, hn::TableLookupLanes(hn::BitCast(kI32, pack_blocks(a, b, c, d)),
                                               hn::SetTableIndices(kI32, kOrder.data())));
#endif
}

/// Calls `map` on the 32-bit lanes of three vectors of bytes. It returns an array of vectors, and
/// each is saturated to bytes again.
template <class Map>
HWY_INLINE auto map_widened(U8 a, U8 b, U8 c, const Map& map) {
  const std::array wide{widen(a), widen(b), widen(c)};
  const auto part = [&](int i) HWY_ATTR { return map(wide[0][i], wide[1][i], wide[2][i]); };
  const std::array parts{part(0), part(1), part(2), part(3)};
  std::array<U8, std::tuple_size_v<decltype(part(0))>> packed{};
  for (std::size_t i = 0; i < packed.size(); ++i) {
    packed[i] = pack_blocks(parts[0][i], parts[1][i], parts[2][i], parts[3][i]);
  }
  return packed;
}

/// Rounds values from 0 to 2^23 to even. Adding 2^23 leaves them in the low bits, which is quicker
/// than a conversion that saturates.
HWY_INLINE I32 round_small(F32 values) {
  const F32 bias = hn::Set(kF32, 0x1p23F);
  return hn::BitCast(kI32, hn::Xor(hn::Add(values, bias), bias));
}

/// Two 16-bit values as one 32-bit lane, for WidenMulPairwiseAdd.
constexpr std::int32_t pair_of(int first, int second) {
  return static_cast<std::int32_t>((static_cast<std::uint32_t>(second) << 16) | (first & 0xffff));
}

/// In each 32-bit lane, the sum of the products of two pairs of 16-bit values.
template <class A, class B>
HWY_INLINE I32 dot_pairs(A a, B b) {
  return hn::WidenMulPairwiseAdd(kI32, hn::BitCast(kI16, a), hn::BitCast(kI16, b));
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
