// Reorders bytes at about the speed of a copy. The pattern repeats for each vector's worth of
// pixels, so its masks stay in registers, and every store is a whole vector.

#include "ops/cpu/swizzle.h"

#include <algorithm>

#include "core/formats.h"
#include "ops/cpu/bands.h"
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/swizzle.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/interleave-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// A run of kBytes pixels, from `kIn` bytes each to `kOut`.
template <int kIn, int kOut, bool kMirror>
struct Pattern {
  static constexpr int source_pixel(int out_byte) {
    return kMirror ? kBytes - 1 - out_byte / kOut : out_byte / kOut;
  }

  /// Two windows of 16 bytes, at either end of what an output block needs, cover it.
  static constexpr int window(int block, bool second) {
    if (kIn == 3 && kOut == 3 && !kMirror) {
      // Evenly spaced, so that two blocks are mostly one load.
      return std::clamp(16 * block + (second ? 2 : -2), 0, kBytes * kIn - 16);
    }
    const int a = source_pixel(16 * block);
    const int b = source_pixel(16 * block + 15);
    return std::clamp(second ? (std::max(a, b) + 1) * kIn - 16 : std::min(a, b) * kIn, 0,
                      kBytes * kIn - 16);
  }

  static constexpr bool kOneWindow = kIn < kOut || (kIn == kOut && kIn != 3);

  explicit Pattern(const std::array<int, 4>& order) {
    constexpr int kZero = 0x80;
    std::array<std::array<std::uint8_t, kOut * kBytes>, 3> tables{};
    for (int i = 0; i < kOut * kBytes; ++i) {
      const int byte = source_pixel(i) * kIn + order[i % kOut];
      const bool second = byte >= window(i / 16, false) + 16;
      tables[0][i] = tables[1][i] = kZero;
      if (order[i % kOut] < 0) {
        tables[2][i] = 255;
      } else {
        tables[second ? 1 : 0][i] = byte - window(i / 16, second);
      }
    }
    for (int v = 0; v < kOut; ++v) {
      masks[v] = {hn::LoadU(kU8, &tables[0][v * kBytes]), hn::LoadU(kU8, &tables[1][v * kBytes])};
    }
    opaque = hn::LoadU(kU8, tables[2].data());
  }

  HWY_INLINE void move(const std::uint8_t* in, std::uint8_t* out) const {
    if constexpr (!kMirror) {
      prefetch_next_page<kBytes * kIn>(in);
    }
    prefetch_next_page<kBytes * kOut>(out);
#pragma GCC unroll 4
    for (int v = 0; v < kOut; ++v) {
      const auto part = [&](bool second) HWY_ATTR {
        const int low = window(v * kBlocks, second);
        const int high = window(v * kBlocks + kBlocks - 1, second);
        const U8 bytes =
            high == low + 16 ? hn::LoadU(kU8, in + low) : load_blocks(in + low, in + high);
        return hn::TableLookupBytesOr0(bytes, masks[v][second ? 1 : 0]);
      };
      const U8 moved = kOneWindow ? part(false) : hn::Or(part(false), part(true));
      hn::StoreU(kOut == 4 ? hn::Or(moved, opaque) : moved, kU8, out + v * kBytes);
    }
  }

  /// For each output vector, one for each window.
  std::array<std::array<U8, 2>, kOut> masks{};
  U8 opaque;
};

template <int kIn, int kOut, bool kMirror>
void move_rows(const ImageView& in, const MutableImageView& out, const Swizzle& how, int begin,
               int end) {
  const Pattern<kIn, kOut, kMirror> pattern(how.order);
  const std::ptrdiff_t width = in.width;
  // Where the source of `count` pixels from x on starts.
  const auto source = [width](std::ptrdiff_t x, int count) {
    return (kMirror ? width - count - x : x) * kIn;
  };
  for (int y = begin; y < end; ++y) {
    const std::uint8_t* const from = in.row(how.mirror_y ? in.height - 1 - y : y);
    std::uint8_t* const to = out.row(y);
    const auto step = [&](std::ptrdiff_t x)
                          HWY_ATTR { pattern.move(from + source(x, kBytes), to + x * kOut); };
    if (!cover_exactly<kBytes>(width, step)) {
      for (int i = 0; i < width * kOut; ++i) {
        const int byte = how.order[i % kOut];
        to[i] = byte < 0 ? 255 : from[source(i / kOut, 1) + byte];
      }
    }
  }
}

/// Turns tiles of four output rows. A pixel becomes a 32-bit lane, and the lanes are transposed.
template <int kSize>
void turn_rows(const ImageView& in, const MutableImageView& out, const Orientation& how, int begin,
               int end) {
  constexpr int kTileRows = 64;
  // A block of three-byte pixels is loaded and stored whole, which reaches into two more.
  constexpr int kOverrun = kSize == 3 ? 2 : 0;
  std::array<std::uint8_t, 16> spread{};
  std::array<std::uint8_t, 16> close{};
  for (int i = 0; i < 16; ++i) {
    spread[i] = (how.mirror_x ? 3 - i / 4 : i / 4) * kSize + i % 4;
    close[i] = (i / kSize * 4 + i % kSize) % 16;
  }
  const U8 to_lanes = hn::LoadDup128(kU8, spread.data());
  const U8 to_pixels = hn::LoadDup128(kU8, close.data());
  const std::ptrdiff_t in_step = how.mirror_y ? -in.planes[0].stride : in.planes[0].stride;
  const std::ptrdiff_t out_step = out.planes[0].stride;
  const std::ptrdiff_t x_step = how.mirror_x ? -4 * kSize : 4 * kSize;

  for (int top = begin; top < end; top += kTileRows) {
    const int bottom = std::min(top + kTileRows, end);
    // Rows from `first` to `last` go by vectors; the frame's last columns cannot.
    const int first = std::min(std::max(top, how.mirror_x ? kOverrun : 0), bottom);
    const int last =
        first +
        std::max(std::min(bottom, in.width - (how.mirror_x ? 0 : kOverrun)) - first, 0) / 4 * 4;
    int u = 0;
    for (; first < last && u + kLanes + kOverrun <= out.width; u += kLanes) {
      const std::uint8_t* from =
          in.row(how.frame_y(u)) + how.frame_x(how.mirror_x ? first + 3 : first) * kSize;
      std::uint8_t* to = out.row(first) + u * kSize;
      for (int v = first; v < last; v += 4, from += x_step) {
        const auto line = [&](int i) HWY_ATTR {
          return hn::TableLookupBytes(
              load_blocks(from + i * in_step, from + (i + kLanes - 4) * in_step), to_lanes);
        };
        const std::ptrdiff_t ahead = 2 * kLanes + v % 16 / 4 * kBlocks;
        __builtin_prefetch(from + ahead * in_step);
        __builtin_prefetch(from + (ahead + 1) * in_step);
        __builtin_prefetch(to + u / kLanes % 2 * out_step + 128, 1);
        __builtin_prefetch(to + (u / kLanes % 2 + 2) * out_step + 128, 1);
        for (const U8 row : transpose_words({line(0), line(1), line(2), line(3)})) {
          store_blocks(hn::TableLookupBytes(row, to_pixels), to, to + 4 * kSize);
          to += out_step;
        }
      }
    }
    move_pixels<kSize>(in, out, how, {u, top, out.width - u, bottom - top});
    move_pixels<kSize>(in, out, how, {0, top, u, first - top});
    move_pixels<kSize>(in, out, how, {0, last, u, bottom - last});
  }
}

void turn(const ImageView& in, const MutableImageView& out, const Orientation& how, int begin,
          int end) {
  (row_bytes(in) / in.width == 3 ? turn_rows<3> : turn_rows<4>)(in, out, how, begin, end);
}

using MoveRows = void (*)(const ImageView&, const MutableImageView&, const Swizzle&, int, int);

template <int kOut>
MoveRows mover_to(int in, bool mirror) {
  if (mirror) {
    return move_rows<kOut, kOut, true>;
  }
  if (in == 1) {
    return move_rows<1, kOut, false>;
  }
  if constexpr (kOut == 1) {
    return move_rows<2, 1, false>;
  } else {
    return in == 3 ? move_rows<3, kOut, false> : move_rows<4, kOut, false>;
  }
}

MoveRows mover(int in, int out, bool mirror) {
  if (out == 1) {
    return mover_to<1>(in, mirror);
  }
  return out == 3 ? mover_to<3>(in, mirror) : mover_to<4>(in, mirror);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void turn_pixels(const ImageView& in, const MutableImageView& out, const Orientation& how,
                 Work work) {
  for_each_band(out.height, work, 64,
                [&](int begin, int end) { FOVEAL_DISPATCH(turn)(in, out, how, begin, end); });
}

void swizzle(const ImageView& in, const MutableImageView& out, const Swizzle& how, Work work) {
  const auto move =
      FOVEAL_DISPATCH(mover)(channel_count(in.format), channel_count(out.format), how.mirror_x);
  for_each_band(in.height, work, 32, [&](int begin, int end) { move(in, out, how, begin, end); });
}

}  // namespace foveal::ops
#endif
