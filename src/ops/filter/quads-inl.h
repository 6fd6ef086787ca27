// Rows as runs of four vectors, and their passage to and from the caller's memory.
//
// Filters work on one of four types: u8; u16 for small whole sums, which may wrap; f32; and Rank.

#if defined(FOVEAL_OPS_FILTER_QUADS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_FILTER_QUADS_INL_H
#undef FOVEAL_OPS_FILTER_QUADS_INL_H
#else
#define FOVEAL_OPS_FILTER_QUADS_INL_H
#endif

#include <algorithm>
#include <array>
#include <span>

#include "foveal/tensor.h"
#include "ops/cpu/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// A float's bits, arranged to compare as an integer in IEEE 754's total order. Unlike those of
/// floats, their minimum and maximum are the same on every target, for NaN and -0 too.
using Rank = std::int32_t;

/// Turns a float's bits into its Rank, and back.
HWY_INLINE I32 toggle_rank(I32 bits) {
  return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), hn::Set(kI32, INT32_MAX)));
}

/// Added to a float that is not negative, this leaves the nearest integer in the low bits.
inline constexpr float kRounder = 0x1p23F;

template <class T>
inline constexpr hn::ScalableTag<T> kTag;
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
template <class T>
inline constexpr std::ptrdiff_t kLanesOf = kBytes / sizeof(T);

template <class T, class In>
HWY_INLINE Vector<T> load_as(const In* from) {
  if constexpr (std::is_same_v<T, In>) {
    return hn::LoadU(kTag<T>, from);
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    return hn::PromoteTo(kU16, hn::LoadU(hn::Half<hn::ScalableTag<std::uint8_t>>(), from));
  } else if constexpr (std::is_same_v<T, Rank>) {
    return toggle_rank(hn::BitCast(kI32, load_as_f32(from)));
  } else {
    return load_as_f32(from);
  }
}

/// Four vectors in a row: enough to hide the cost of a loop over taps whose count is not fixed.
template <class T>
struct Quad {
  using Sample = T;
  static constexpr std::ptrdiff_t kSamples = 4 * kLanesOf<T>;

  /// From `vector(i)` for i from 0 to 3.
  template <class Make>
  static HWY_INLINE Quad of(const Make& vector) {
    return {{vector(0), vector(1), vector(2), vector(3)}};
  }

  template <class In>
  static HWY_INLINE Quad load(const In* from) {
    return of([from](int i) HWY_ATTR { return load_as<T>(from + i * kLanesOf<T>); });
  }

  template <class Change>
  [[nodiscard]] HWY_INLINE Quad map(const Change& change) const {
    return {{change(parts[0]), change(parts[1]), change(parts[2]), change(parts[3])}};
  }

  std::array<Vector<T>, 4> parts;
};

/// Rounds to even and saturates. A u16 that becomes a u8 counts as signed.
template <class T, class Out>
HWY_INLINE void store(const Quad<T>& quad, Out* to) {
  const auto& [a, b, c, d] = quad.parts;
  if constexpr (std::is_same_v<T, Out>) {
    for (int i = 0; i < 4; ++i) {
      hn::StoreU(quad.parts[i], kTag<T>, to + i * kLanesOf<T>);
    }
  } else if constexpr (std::is_same_v<T, Rank>) {
    for (int i = 0; i < 4; ++i) {
      store_as(hn::BitCast(kF32, toggle_rank(quad.parts[i])), to + i * kLanes);
    }
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    hn::StoreU(hn::OrderedDemote2To(kU8, hn::BitCast(kI16, a), hn::BitCast(kI16, b)), kU8, to);
    hn::StoreU(hn::OrderedDemote2To(kU8, hn::BitCast(kI16, c), hn::BitCast(kI16, d)), kU8,
               to + kBytes);
  } else if constexpr (std::is_same_v<Out, std::uint8_t>) {
    const auto nearest = [](F32 values) HWY_ATTR {
      const F32 rounder = hn::Set(kF32, kRounder);
      const F32 sum = hn::Add(hn::Max(values, hn::Zero(kF32)), rounder);
      return hn::Sub(hn::BitCast(kI32, sum), hn::BitCast(kI32, rounder));
    };
    hn::StoreU(pack_in_order(nearest(a), nearest(b), nearest(c), nearest(d)), kU8, to);
  } else {
    for (int i = 0; i < 4; ++i) {
      store_as(quad.parts[i], to + i * kLanes);
    }
  }
}

/// A copy of `items` that can stay in registers, if `count` is a constant from `with_count`.
template <class Item, class Count>
HWY_INLINE auto hold(std::span<Item> items, Count /*count*/) {
  if constexpr (std::is_same_v<Count, int>) {
    return items;
  } else {
    std::array<std::remove_const_t<Item>, Count::value> copy;
    for (int i = 0; i < Count::value; ++i) {
      copy[i] = items[i];
    }
    return copy;
  }
}

/// Writes exactly `count` samples, of which `write(x, to)` gives `kStep` from x on.
template <std::ptrdiff_t kStep, class Out, class Write>
HWY_INLINE void write_steps(Out* out, std::ptrdiff_t count, const Write write) {
  std::array<Out, kStep> last;
  for (std::ptrdiff_t x = 0; x < count; x += kStep) {
    write(x, x + kStep <= count ? out + x : last.data());
  }
  if (const std::ptrdiff_t rest = count % kStep; rest != 0) {
    std::copy_n(last.data(), rest, out + count - rest);
  }
}

/// Writes exactly `count` samples from the Quads `quad_at(x)`, the last of which may reach further.
template <class Out, class Make>
HWY_INLINE void write_row(Out* out, std::ptrdiff_t count, const Make quad_at) {
  using T = decltype(quad_at(0))::Sample;
  write_steps<Quad<T>::kSamples>(
      out, count, [quad_at](std::ptrdiff_t x, Out* to) HWY_ATTR { store(quad_at(x), to); });
}

/// The same for a row of an image, whose type is one that the Quads' samples can stand for.
template <class Make>
HWY_INLINE void write_row_as(DType dtype, std::uint8_t* out, std::ptrdiff_t count,
                             const Make quad_at) {
  using T = decltype(quad_at(0))::Sample;
  if constexpr (sizeof(T) == 4) {
    if (dtype == DType::f32) {
      return write_row(reinterpret_cast<float*>(out), count, quad_at);
    }
    if (dtype == DType::f16) {
      return write_row(reinterpret_cast<Half*>(out), count, quad_at);
    }
  }
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, std::uint16_t>) {
    if (dtype == DType::i16) {
      using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::int16_t>;
      return write_row(reinterpret_cast<Bits*>(out), count, quad_at);
    }
  }
  if constexpr (!std::is_same_v<T, Rank>) {
    write_row(out, count, quad_at);
  }
}

/// Reads exactly `count` samples, and may write up to a Quad more.
template <class T, class In>
HWY_INLINE void read_row(const In* in, std::ptrdiff_t count, T* line) {
  constexpr std::ptrdiff_t kStep = Quad<T>::kSamples;
  if (count < kStep) {
    std::array<In, kStep> few{};
    std::copy_n(in, count, few.data());
    return store(Quad<T>::load(few.data()), line);
  }
  for (std::ptrdiff_t x = 0; x < count - kStep; x += kStep) {
    store(Quad<T>::load(in + x), line + x);
  }
  store(Quad<T>::load(in + count - kStep), line + count - kStep);
}

/// The same for a row of an image, whose type is one that T can stand for.
template <class T>
HWY_NOINLINE void read_row_as(DType dtype, const std::uint8_t* in, std::ptrdiff_t count, T* line) {
  if constexpr (sizeof(T) == 4) {
    if (dtype == DType::f32) {
      return read_row(reinterpret_cast<const float*>(in), count, line);
    }
    if (dtype == DType::f16) {
      return read_row(reinterpret_cast<const Half*>(in), count, line);
    }
  }
  if constexpr (!std::is_same_v<T, Rank>) {
    read_row(in, count, line);
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
