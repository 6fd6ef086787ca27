// Weighted sums. One loop over a list of taps serves a column, a row and a whole kernel.

#include "ops/filter/convolve.h"

#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/convolve.cc"
#include <hwy/foreach_target.h>

#include "ops/filter/ring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

template <class T>
struct Tap {
  /// Repeated, because a block is cheaper to broadcast than a 16-bit lane.
  alignas(16) std::array<T, 16 / sizeof(T)> weight;
  const T* samples;
  int row;
  int offset;
};

template <class T>
using Taps = std::span<Tap<T>>;

/// Those of a row-major kernel that are not 0, or else its last.
template <class T>
Taps<T> taps_of(Arena& arena, std::span<const float> weights, int width, int channels) {
  const Taps<T> taps = arena.take<Tap<T>>(weights.size());
  std::size_t count = 0;
  for (int i = 0, end = static_cast<int>(weights.size()); i < end; ++i) {
    if (weights[i] != 0 || (count == 0 && i == end - 1)) {
      Tap<T>& tap = taps[count++];
      tap = {.row = i / width, .offset = i % width * channels};
      using Signed = std::conditional_t<std::is_same_v<T, float>, float, int>;
      tap.weight.fill(static_cast<T>(static_cast<Signed>(weights[i])));
    }
  }
  return taps.first(count);
}

template <class T>
void lay_over(Taps<T> taps, std::span<const T* const> rows) {
  for (Tap<T>& tap : taps) {
    tap.samples = rows[tap.row] + tap.offset;
  }
}

template <class T>
HWY_INLINE Quad<T> sum_at(Taps<T> taps, std::ptrdiff_t x) {
  const auto products = [x](const Tap<T>& tap) HWY_ATTR {
    const Vector<T> weight = hn::LoadDup128(kTag<T>, tap.weight.data());
    return Quad<T>::load(tap.samples + x).map([weight](Vector<T> samples) HWY_ATTR {
      return hn::Mul(samples, weight);
    });
  };
  Quad<T> sum = products(taps[0]);
  for (const Tap<T>& tap : taps.subspan(1)) {
    const Quad<T> next = products(tap);
    sum = Quad<T>::of([&](int i) HWY_ATTR { return hn::Add(sum.parts[i], next.parts[i]); });
  }
  return sum;
}

/// Calls `finish(y, taps)` for each row of a tile, with the taps that remain once any vertical pass
/// has been made. `bias` is added to the sums of that pass.
template <class T, class Finish>
HWY_INLINE void for_each_row(const Neighbourhoods& source, const Weights& weights, Rect tile,
                             std::uint16_t bias, const Finish& finish) {
  Arena arena;
  const BorderedRows<T> rows(arena, source, tile);
  Ring<T> ring(rows, source.kernel.height);
  const Taps<T> down = taps_of<T>(arena, weights.down, 1, rows.channels());
  const Taps<T> across = taps_of<T>(arena, weights.across, source.kernel.width, rows.channels());
  T* const columns = rows.new_line();
  for (int y = 0; y < tile.height; ++y) {
    if (down.empty()) {
      lay_over<T>(across, ring.advance());
    } else {
      lay_over<T>(down, ring.advance());
      for (std::ptrdiff_t x = 0, end = rows.samples(); x < end; x += 4 * kLanesOf<T>) {
        Quad<T> sum = sum_at(down, x);
        if constexpr (std::is_same_v<T, std::uint16_t>) {
          sum = sum.map([bias](U16 part) HWY_ATTR { return hn::Add(part, hn::Set(kU16, bias)); });
        }
        store(sum, columns + x);
      }
      lay_over<T>(across, std::array<const T*, 1>{columns});
    }
    finish(y, across);
  }
}

using Taps16 = Taps<std::uint16_t>;

/// Brings a column's sum, at most 255 * 256, into an i16 for the pairwise multiplication.
constexpr std::uint16_t kSignBias = 0x8000;

/// The rounded sum of 8.8 columns times 8.8 weights. Each tap shares a 32-bit lane with its mirror
/// image; the middle one, whose weight is even, is its own.
HWY_INLINE Quad<std::uint16_t> fixed_point_sum_at(Taps16 taps, std::ptrdiff_t x) {
  using Words = Quad<std::uint16_t>;
  const I32 start = hn::Set(kI32, 256 * kSignBias + (1 << 15));
  Quad<std::int32_t> lower{{start, start, start, start}};
  Quad<std::int32_t> upper = lower;
  for (const auto *left = &taps.front(), *right = &taps.back(); left <= right; ++left, --right) {
    const U16 whole = hn::LoadDup128(kU16, left->weight.data());
    const U16 weight = left == right ? hn::ShiftRight<1>(whole) : whole;
    const Words a = Words::load(left->samples + x);
    const Words b = Words::load(right->samples + x);
    for (int i = 0; i < 4; ++i) {
      lower.parts[i] = hn::Add(
          lower.parts[i], dot_pairs(hn::InterleaveLower(kU16, a.parts[i], b.parts[i]), weight));
      upper.parts[i] = hn::Add(
          upper.parts[i], dot_pairs(hn::InterleaveUpper(kU16, a.parts[i], b.parts[i]), weight));
    }
  }
  return Words::of([&](int i) HWY_ATTR {
    return hn::BitCast(kU16, hn::ReorderDemote2To(kI16, hn::ShiftRight<16>(lower.parts[i]),
                                                  hn::ShiftRight<16>(upper.parts[i])));
  });
}

void convolve_tile(const Neighbourhoods& source, const Weights& weights, Rect tile,
                   const MutableImageView& out) {
  const int count = tile.width * channel_count(out.format);
  if (weights.arithmetic == Arithmetic::f32) {
    return for_each_row<float>(source, weights, tile, 0, [&](int y, Taps<float> taps) HWY_ATTR {
      write_row_as(out.dtype, out.row(y), count,
                   [taps](std::ptrdiff_t x) HWY_ATTR { return sum_at(taps, x); });
    });
  }
  const bool fixed_point = weights.arithmetic == Arithmetic::fixed_point;
  const auto finish = [&](int y, Taps16 taps) HWY_ATTR {
    if (fixed_point) {
      write_row(out.row(y), count,
                [taps](std::ptrdiff_t x) HWY_ATTR { return fixed_point_sum_at(taps, x); });
    } else if (const int shift = weights.shift; shift > 0) {
      write_row(out.row(y), count, [taps, shift](std::ptrdiff_t x) HWY_ATTR {
        return sum_at(taps, x).map([shift](U16 sum) HWY_ATTR {
          return hn::ShiftRightSame(hn::Add(sum, hn::Set(kU16, 1 << (shift - 1))), shift);
        });
      });
    } else {
      write_row_as(out.dtype, out.row(y), count,
                   [taps](std::ptrdiff_t x) HWY_ATTR { return sum_at(taps, x); });
    }
  };
  for_each_row<std::uint16_t>(source, weights, tile, fixed_point ? kSignBias : 0, finish);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void convolve(const Neighbourhoods& source, const Weights& weights, const MutableImageView& out,
              Work work) {
  const auto filter = FOVEAL_DISPATCH(convolve_tile);
  for_each_tile(source, weights.arithmetic == Arithmetic::f32 ? 4 : 2, out, work,
                [&](Rect tile, const MutableImageView& to) { filter(source, weights, tile, to); });
}

}  // namespace foveal::ops
#endif
