#include "ops/cpu/colors.h"

#include <algorithm>
#include <cfloat>
#include "core/formats.h"
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/colors.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/interleave-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

template <class Map>
HWY_INLINE void map_planes(const BytePlanes planes, int width, const Map& map) {
  for (std::ptrdiff_t x = 0; x < width; x += kBytes) {
    const auto at = [&](int i) HWY_ATTR { return hn::LoadU(kU8, planes[i] + x); };
    const std::array mapped = map_widened(at(0), at(1), at(2), map);
    for (int i = 0; i < 3; ++i) {
      hn::StoreU(mapped[i], kU8, planes[i] + x);
    }
  }
}

template <class Map>
HWY_INLINE void map_planes(const FloatPlanes planes, int width, const Map& map) {
  for (std::ptrdiff_t x = 0; x < width; x += kLanes) {
    const auto at = [&](int i) HWY_ATTR { return hn::LoadU(kF32, planes[i] + x); };
    const std::array mapped = map(at(0), at(1), at(2));
    for (int i = 0; i < 3; ++i) {
      hn::StoreU(mapped[i], kF32, planes[i] + x);
    }
  }
}

/// The highest of a colour's samples, their spread, and its hue times `spread + tiny`, in sixths of
/// a turn from -1 to 5.
template <class V>
HWY_INLINE std::array<V, 3> measure(V r, V g, V b, V tiny) {
  const V high = hn::Max(hn::Max(r, g), b);
  const V spread = hn::Sub(high, hn::Min(hn::Min(r, g), b));
  const V twice = hn::Add(hn::Add(spread, tiny), hn::Add(spread, tiny));
  const V cool = hn::IfThenElse(hn::Eq(high, g), hn::Add(hn::Sub(b, r), twice),
                                hn::Add(hn::Sub(r, g), hn::Add(twice, twice)));
  return {high, spread, hn::IfThenElse(hn::Eq(high, r), hn::Sub(g, b), cool)};
}

void bytes_to_hsv(const BytePlanes& planes, int width) {
  // OpenCV looks up reciprocals of 12 bits. Dividing in f32 gives the same ones, faster.
  const auto share = [](I32 part, I32 whole, float full_scale) HWY_ATTR {
    const F32 divisor = hn::Max(hn::ConvertTo(kF32, whole), hn::Set(kF32, 1));
    const I32 reciprocal = round_small(hn::Div(hn::Set(kF32, full_scale * 4096), divisor));
    return hn::ShiftRight<12>(hn::Add(hn::Mul(part, reciprocal), hn::Set(kI32, 2048)));
  };
  map_planes(planes, width, [&](I32 r, I32 g, I32 b) HWY_ATTR {
    const std::array colour = measure(r, g, b, hn::Zero(kI32));
    const I32 hue = share(colour[2], colour[1], 30);
    return std::array{hn::Add(hue, hn::And(hn::BroadcastSignBit(hue), hn::Set(kI32, 180))),
                      share(colour[1], colour[0], 255), colour[0]};
  });
}

void floats_to_hsv(const FloatPlanes& planes, int width) {
  map_planes(planes, width, [](F32 r, F32 g, F32 b) HWY_ATTR {
    const F32 tiny = hn::Set(kF32, FLT_EPSILON);
    const std::array colour = measure(r, g, b, tiny);
    const F32 hue = hn::Div(hn::Mul(colour[2], hn::Set(kF32, 60)), hn::Add(colour[1], tiny));
    return std::array{
        hn::IfThenElse(hn::Lt(hue, hn::Zero(kF32)), hn::Add(hue, hn::Set(kF32, 360)), hue),
        hn::Div(colour[1], hn::Add(hn::Abs(colour[0]), tiny)), colour[0]};
  });
}

/// `sixths` is the hue, from 0 to 6. Each sample falls from `high` as the hue leaves its own.
HWY_INLINE std::array<F32, 3> from_hue(F32 sixths, F32 saturation, F32 high) {
  const F32 spread = hn::Mul(high, saturation);
  const auto fall = [&](F32 amount) HWY_ATTR {
    return hn::Sub(high, hn::Mul(spread, hn::Clamp(amount, hn::Zero(kF32), hn::Set(kF32, 1))));
  };
  const auto distance = [&](float from)
                            HWY_ATTR { return hn::Abs(hn::Sub(sixths, hn::Set(kF32, from))); };
  return {fall(hn::Sub(hn::Set(kF32, 2), distance(3))),
          fall(hn::Sub(distance(2), hn::Set(kF32, 1))),
          fall(hn::Sub(distance(4), hn::Set(kF32, 1)))};
}

void bytes_from_hsv(const BytePlanes& planes, int width) {
  map_planes(planes, width, [](I32 h, I32 s, I32 v) HWY_ATTR {
    const I32 turn = hn::Set(kI32, 180);
    const I32 hue = hn::IfThenElse(hn::Lt(h, turn), h, hn::Sub(h, turn));
    const std::array rgb =
        from_hue(hn::Mul(hn::ConvertTo(kF32, hue), hn::Set(kF32, 1 / 30.F)),
                 hn::Mul(hn::ConvertTo(kF32, s), hn::Set(kF32, 1 / 255.F)), hn::ConvertTo(kF32, v));
    return std::array{round_small(rgb[0]), round_small(rgb[1]), round_small(rgb[2])};
  });
}

void floats_from_hsv(const FloatPlanes& planes, int width) {
  map_planes(planes, width, [](F32 h, F32 s, F32 v) HWY_ATTR {
    const F32 turns = hn::Div(h, hn::Set(kF32, 360));
    return from_hue(hn::Mul(hn::Sub(turns, hn::Floor(turns)), hn::Set(kF32, 6)), s, v);
  });
}

/// Makes a byte for each pixel. Lane i of a block gets pixel `pixels[i]` of four, and `weigh` takes
/// their first two samples as a pair of 16-bit values, and their third. False if the row is too
/// short for a vector.
template <int kChannels, class Weigh>
HWY_INLINE bool weigh_pixels(const std::uint8_t* in, std::array<int, 4> pixels, int width,
                             std::uint8_t* out, const Weigh& weigh) {
  // The last four pixels are loaded from this far before them, so that nothing after is read.
  constexpr int kEarly = 16 - 4 * kChannels;
  const auto picks = [&](int first, int second, int shift) HWY_ATTR {
    std::array<std::uint8_t, 16> bytes{};
    bytes.fill(0x80);
    for (int i = 0; i < 4; ++i) {
      bytes[4 * i] = pixels[i] * kChannels + first + shift;
      bytes[4 * i + 2] = second < 0 ? 0x80 : pixels[i] * kChannels + second + shift;
    }
    return hn::LoadDup128(kU8, bytes.data());
  };
  const std::array masks{picks(0, 1, 0), picks(2, -1, 0), picks(0, 1, kEarly),
                         picks(2, -1, kEarly)};
  return cover_exactly<kBytes>(width, [&](std::ptrdiff_t x) HWY_ATTR {
    const auto four = [&](int i) HWY_ATTR {
      const int early = i == 3 ? 1 : 0;
      const std::uint8_t* const from = in + (x + 4 * i) * kChannels - early * kEarly;
      const U8 bytes = load_blocks(from, from + 16 * kChannels);
      return weigh(hn::TableLookupBytesOr0(bytes, masks[2 * early]),
                   hn::TableLookupBytesOr0(bytes, masks[2 * early + 1]));
    };
    hn::StoreU(pack_blocks(four(0), four(1), four(2), four(3)), kU8, out + x);
  });
}

template <int kChannels>
void weigh_gray(const std::uint8_t* in, std::array<int, 3> weights, int width, std::uint8_t* out) {
  constexpr int kHalf = 1 << 14;
  const I32 first_two = hn::Set(kI32, pair_of(weights[0], weights[1]));
  const I32 third = hn::Set(kI32, weights[2]);
  const auto weigh = [&](U8 pairs, U8 thirds) HWY_ATTR {
    const I32 sum = hn::Add(dot_pairs(pairs, first_two), dot_pairs(thirds, third));
    return hn::ShiftRight<15>(hn::Add(sum, hn::Set(kI32, kHalf)));
  };
  if (!weigh_pixels<kChannels>(in, {0, 1, 2, 3}, width, out, weigh)) {
    for (int x = 0; x < width; ++x, in += kChannels) {
      out[x] = (in[0] * weights[0] + in[1] * weights[1] + in[2] * weights[2] + kHalf) >> 15;
    }
  }
}

void to_gray(const std::uint8_t* in, PixelFormat format, int width, std::uint8_t* out) {
  std::array weights{kOpenCvGray.red / 2, kOpenCvGray.green / 2, kOpenCvGray.blue / 2};
  if (starts_with_blue(format)) {
    std::swap(weights[0], weights[2]);
  }
  (channel_count(format) == 3 ? weigh_gray<3> : weigh_gray<4>)(in, weights, width, out);
}

/// The two `rows` take turns, and have their weights in the order of the pixels' samples. Each
/// byte is of its own pixel, or if `subsampled` of the even one.
template <int kChannels>
void weigh_yuv(const std::uint8_t* in, std::array<YuvRow, 2> rows, bool subsampled, int width,
               std::uint8_t* out) {
  // A weight has more than 16 bits, so its high and its low part are each multiplied alone.
  constexpr int kLowBits = 8;
  const auto lanes = [&](auto value) HWY_ATTR {
    return hn::Dup128VecFromValues(kI32, value(rows[0]), value(rows[1]), value(rows[0]),
                                   value(rows[1]));
  };
  const auto parts = [&](auto part) HWY_ATTR {
    return std::array{
        lanes([&](YuvRow row) HWY_ATTR { return pair_of(part(row.red), part(row.green)); }),
        lanes([&](YuvRow row) HWY_ATTR { return pair_of(part(row.blue), 0); })};
  };
  const std::array high = parts([](int weight) { return weight >> kLowBits; });
  const std::array low = parts([](int weight) { return weight & ((1 << kLowBits) - 1); });
  const I32 bias = lanes([](YuvRow row) { return row.bias; });
  const auto weigh = [&](U8 pairs, U8 thirds) HWY_ATTR {
    const auto sum = [&](const std::array<I32, 2>& weights) HWY_ATTR {
      return hn::Add(dot_pairs(pairs, weights[0]), dot_pairs(thirds, weights[1]));
    };
    return hn::ShiftRight<kYuvBits>(
        hn::Add(hn::ShiftLeft<kLowBits>(sum(high)), hn::Add(sum(low), bias)));
  };
  const int odd = subsampled ? 0 : 1;
  if (!weigh_pixels<kChannels>(in, {0, odd, 2, 2 + odd}, width, out, weigh)) {
    for (int x = 0; x < width; ++x) {
      const std::uint8_t* const pixel = in + (subsampled ? x & ~1 : x) * kChannels;
      const YuvRow& row = rows[x % 2];
      const int sum = pixel[0] * row.red + pixel[1] * row.green + pixel[2] * row.blue + row.bias;
      out[x] = std::clamp(sum >> kYuvBits, 0, 255);
    }
  }
}

void to_yuv(const std::uint8_t* in, PixelFormat format, std::array<YuvRow, 2> rows, bool subsampled,
            int width, std::uint8_t* out) {
  if (starts_with_blue(format)) {
    std::swap(rows[0].red, rows[0].blue);
    std::swap(rows[1].red, rows[1].blue);
  }
  (channel_count(format) == 3 ? weigh_yuv<3> : weigh_yuv<4>)(in, rows, subsampled, width, out);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void rgb_to_hsv(const BytePlanes& planes, int width) {
  FOVEAL_DISPATCH(bytes_to_hsv)(planes, width);
}
void hsv_to_rgb(const BytePlanes& planes, int width) {
  FOVEAL_DISPATCH(bytes_from_hsv)(planes, width);
}
void rgb_to_hsv(const FloatPlanes& planes, int width) {
  FOVEAL_DISPATCH(floats_to_hsv)(planes, width);
}
void hsv_to_rgb(const FloatPlanes& planes, int width) {
  FOVEAL_DISPATCH(floats_from_hsv)(planes, width);
}

void rgb_to_gray(const std::uint8_t* in, PixelFormat format, int width, std::uint8_t* out) {
  FOVEAL_DISPATCH(to_gray)(in, format, width, out);
}

void rgb_to_luma(const std::uint8_t* in, PixelFormat format, const YuvRow& weights, int width,
                 std::uint8_t* out) {
  FOVEAL_DISPATCH(to_yuv)(in, format, {weights, weights}, false, width, out);
}

void rgb_to_chroma(const std::uint8_t* in, PixelFormat format, const std::array<YuvRow, 2>& weights,
                   int width, std::uint8_t* out) {
  FOVEAL_DISPATCH(to_yuv)(in, format, weights, true, width, out);
}

}  // namespace foveal::ops
#endif
