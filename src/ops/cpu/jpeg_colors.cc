// libjpeg weighs the nearer chroma sample by 3 and the farther one by 1, on each halved axis. On
// any other axis both are the same sample here, so one loop serves 4:2:0, 4:2:2 and 4:4:4.

#include "ops/cpu/jpeg_colors.h"

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/jpeg_colors.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/interleave-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// The nearer and the farther chroma sample of a pixel, along an axis that has `count` of them.
std::array<int, 2> chroma_around(int pixel, int shift, int count) {
  const int nearer = pixel >> shift;
  return {nearer, std::clamp(nearer + (pixel % 2 == 0 ? -shift : shift), 0, count - 1)};
}

AlignedVector<int> chroma_pairs(const JpegPlanes& planes, std::span<const int> columns) {
  AlignedVector<int> pairs;
  for (const int column : columns) {
    const std::array around = chroma_around(column, planes.x_shift, planes.chroma.width);
    pairs.insert(pairs.end(), around.begin(), around.end());
  }
  return pairs;
}

/// With libjpeg's gains, which have 16 bits after the point. Cb and Cr are around zero.
HWY_INLINE std::array<I16, 3> ycc_to_rgb(I16 y, I16 cb, I16 cr) {
  const auto all = [](int value)
                       HWY_ATTR { return hn::Set(kI16, static_cast<std::int16_t>(value)); };
  const auto green_of = [](I16 pairs) HWY_ATTR {
    const I32 sum = dot_pairs(pairs, hn::Set(kI32, pair_of(-22554, 65536 - 46802)));
    return hn::ShiftRight<16>(hn::Add(sum, hn::Set(kI32, 1 << 15)));
  };
  const I16 red =
      hn::ShiftRight<1>(hn::Add(hn::MulHigh(hn::Add(cr, cr), all(91881 - 65536)), all(1)));
  const I16 green = hn::ReorderDemote2To(kI16, green_of(hn::InterleaveLower(kI16, cb, cr)),
                                         green_of(hn::InterleaveUpper(kI16, cb, cr)));
  const I16 blue = hn::MulFixedPoint15(cb, all((116130 - 2 * 65536) / 2));
  return {hn::Add(hn::Add(y, cr), red), hn::Add(hn::Sub(y, cr), green),
          hn::Add(hn::Add(y, cb), hn::Add(cb, blue))};
}

class SampledJpegColors final : public JpegColors {
 public:
  SampledJpegColors(JpegPlanes& planes, std::span<const int> columns)
      : planes_(planes),
        width_(static_cast<int>(columns.size())),
        luma_gather_({columns.begin(), columns.end()}, planes.width),
        chroma_gather_(chroma_pairs(planes, columns), planes.chroma.width),
        luma_and_rgb_(4, width_),
        pairs_(4, 2 * width_),
        rounding_(1, width_) {
    for (int i = 0; i < width_; ++i) {
      // libjpeg rounds a half up and down in turns.
      const std::array<int, 2> halves = planes.y_shift > 0 ? std::array{8, 7} : std::array{4, 8};
      rounding_[0][i] = static_cast<std::int16_t>(halves[columns[i] % 2] - 16 * 128);
    }
  }

  void convert(int y, std::uint8_t* rgb) override {
    const std::array rows = chroma_around(y, planes_.y_shift, planes_.chroma.height);
    const std::array nearer = pairs_of(rows[0]);
    const std::array farther = pairs_of(rows[1]);
    std::uint8_t* const luma = luma_and_rgb_[0];
    luma_gather_(planes_.row(0, y), planes_.row(0, y), luma);
    const std::int16_t* const rounding = rounding_[0];
    const auto pixels = [=](std::ptrdiff_t x) HWY_ATTR {
      const auto weighed = [x](const std::uint8_t* pairs, int times) HWY_ATTR {
        const auto weights = hn::Set(kI16, static_cast<std::int16_t>(times * (3 + (1 << 8))));
        return hn::SatWidenMulPairwiseAdd(kI16, hn::Load(kU8, pairs + 2 * x),
                                          hn::BitCast(kI8, weights));
      };
      const auto chroma = [&](int i) HWY_ATTR {
        const I16 sum = hn::Add(weighed(nearer[i], 3), weighed(farther[i], 1));
        return hn::ShiftRight<4>(hn::Add(sum, hn::Load(kI16, rounding + x)));
      };
      const I16 bright = hn::PromoteTo(kI16, hn::Load(hn::Half<decltype(kU8)>(), luma + x));
      return ycc_to_rgb(bright, chroma(0), chroma(1));
    };
    const Planes out = planes_of(luma_and_rgb_, 1, 3);
    for (std::ptrdiff_t x = 0, end = width_; x < end; x += kBytes) {
      const std::array left = pixels(x);
      const std::array right = pixels(x + kBytes / 2);
      for (int i = 0; i < 3; ++i) {
        hn::Store(hn::OrderedDemote2To(kU8, left[i], right[i]), kU8, out[i] + x);
      }
    }
    interleave<3>(out, width_, rgb);
  }

 private:
  /// For Cb and for Cr, the two samples of each column in a row. An even and an odd row are kept.
  std::array<const std::uint8_t*, 2> pairs_of(int row) {
    const int slot = row % 2;
    if (std::exchange(held_[slot], row) != row) {
      for (int i = 0; i < 2; ++i) {
        const std::uint8_t* const samples = planes_.row(1 + i, row);
        chroma_gather_(samples, samples, pairs_[2 * slot + i]);
      }
    }
    return {pairs_[2 * slot], pairs_[2 * slot + 1]};
  }

  JpegPlanes& planes_;
  int width_;
  ByteGather luma_gather_;
  ByteGather chroma_gather_;
  Lines<std::uint8_t> luma_and_rgb_;
  Lines<std::uint8_t> pairs_;
  /// For each column. It also takes off the chroma's offset.
  Lines<std::int16_t> rounding_;
  std::array<int, 2> held_{-1, -1};
};

std::unique_ptr<JpegColors> jpeg_colors(JpegPlanes& planes, std::span<const int> columns) {
  return std::make_unique<SampledJpegColors>(planes, columns);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

std::unique_ptr<JpegColors> make_jpeg_colors(JpegPlanes& planes, std::span<const int> columns) {
  return FOVEAL_DISPATCH(jpeg_colors)(planes, columns);
}

}  // namespace foveal::ops
#endif
