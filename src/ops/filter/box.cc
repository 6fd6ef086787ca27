// The mean over a rectangle.

#include <bit>

#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/box.cc"
#include <hwy/foreach_target.h>

#include "ops/filter/window-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// Divides a sum of 2 to 256 bytes by their count, through a 16-bit reciprocal. One that was rounded
/// down needs 1 more in the sum (Robison, "N-bit unsigned division via N-bit multiply-add"). OpenCV
/// adds that 1 to an exact reciprocal too, so a power of two rounds up a little early.
struct ByteMean {
  explicit ByteMean(int area) : shift(std::bit_width(area - 1U) - 1) {
    const int one = 1 << (16 + shift);
    const bool rounds_down = 2 * (one % area) < area;
    reciprocal = one / area + (rounds_down ? 0 : 1);
    bias = area / 2 + (rounds_down ? 1 : 0);
  }

  HWY_INLINE U16 operator()(U16 sum) const {
    return hn::ShiftRightSame(
        hn::MulHigh(hn::Add(sum, hn::Set(kU16, bias)), hn::Set(kU16, reciprocal)), shift);
  }

  int shift;
  std::uint16_t reciprocal;
  std::uint16_t bias;
};

struct FloatMean {
  explicit FloatMean(int area) : reciprocal(static_cast<float>(1.0 / area)) {}

  HWY_INLINE F32 operator()(F32 sum) const { return hn::Mul(sum, hn::Set(kF32, reciprocal)); }

  float reciprocal;
};

template <class T, class Mean>
void blur(const Neighbourhoods& source, const MutableImageView& out, Mean mean, Work work) {
  for_each_tile(source, sizeof(T), out, work, [&](Rect tile, const MutableImageView& to) HWY_ATTR {
    const int count = tile.width * channel_count(to.format);
    fold_rectangles<Fold::sum, T>(source, tile, [&](int y, Terms<T> terms) HWY_ATTR {
      write_row_as(to.dtype, to.row(y), count, [terms, mean](std::ptrdiff_t x) HWY_ATTR {
        return fold_at<Fold::sum>(terms, x).map(mean);
      });
    });
  });
}

void box(const Neighbourhoods& source, const MutableImageView& out, Work work) {
  const int area = source.kernel.width * source.kernel.height;
  if (out.dtype == DType::u8 && area >= 2 && area <= 256) {
    blur<std::uint16_t>(source, out, ByteMean(area), work);
  } else {
    blur<float>(source, out, FloatMean(area), work);
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void box_blur(const ImageView& in, const MutableImageView& out, Size size, const Border& border,
              Work work) {
  const Neighbourhoods source{in, size, border};
  require_alike("box_blur", in, out);
  require_valid("box_blur", source);
  FOVEAL_DISPATCH(box)(source, out, work);
}

}  // namespace foveal::ops
#endif
