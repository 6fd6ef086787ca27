// The sampler's second step: the address of the pixels around each point. Points at an edge get a
// copy of theirs with the border filled in, so that the kernels know nothing of edges.

#if defined(FOVEAL_OPS_SAMPLE_LOCATE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_SAMPLE_LOCATE_INL_H
#undef FOVEAL_OPS_SAMPLE_LOCATE_INL_H
#else
#define FOVEAL_OPS_SAMPLE_LOCATE_INL_H
#endif

#include <hwy/cache_control.h>

#include <cstring>
#include <limits>

#include "core/memory.h"
#include "ops/sample/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// Where to find the footprint of each point of a run: its 2x2 pixels, or its nearest one.
struct alignas(kBytes) Footprints {
  /// What a vector of points shares: they are all in the input or all in copies.
  struct Source {
    const std::uint8_t* base;
    std::ptrdiff_t stride;
  };

  /// Of the top left pixel, from `base`.
  PerPoint<std::int32_t> offsets;
  /// How far the point is from that pixel, from 0 to 1.
  PerPoint<float> right;
  PerPoint<float> down;
  std::array<Source, kRun / kLanes> sources;
};

/// A copy of a footprint: two rows with room for two of the largest pixels.
using Patch = std::array<std::array<std::uint8_t, 32>, 2>;

/// Copies the `side` x `side` pixels at each of a vector of corners, with `fill` for those outside.
template <int kPixelBytes>
void copy_patches(const Raster& in, const std::int32_t* xs, const std::int32_t* ys, int side,
                  const std::uint8_t* fill, Patch* patches) {
  const Raster from = in;
  for (int i = 0; i < kLanes; ++i) {
    const auto copy = [&, left = xs[i], top = ys[i]](int column, int row) {
      const int x = left + column;
      const int y = top + row;
      const bool inside = x >= 0 && x < from.size.width && y >= 0 && y < from.size.height;
      std::memcpy(&patches[i][row][column * kPixelBytes], inside ? from.at(x, y) : fill,
                  kPixelBytes);
    };
    copy(0, 0);
    if (side == 2) {
      copy(1, 0);
      copy(0, 1);
      copy(1, 1);
    }
  }
}

/// The routines for one kind of pixel and interpolation.
struct Kernel {
  /// Writes whole vectors of packed pixels, and up to 16 bytes more.
  void (*write)(const Footprints&, int count, std::uint8_t* out);
  decltype(&copy_patches<1>) copy;
  int pixel_bytes;
  /// The bytes that `write` loads from each row of a footprint.
  int reach;
};

class Locator {
 public:
  Locator(const Raster& in, const Sampling& sampling, const Kernel& kernel)
      : kernel_(kernel),
        mode_(sampling.border.mode),
        linear_(sampling.interpolation == Interpolation::linear) {
    const bool offsets_fit =
        in.stride >= 0 && in.stride <= std::numeric_limits<std::int32_t>::max() / in.size.height;
    if (offsets_fit && in.step == kernel.pixel_bytes) {
      const int last = in.size.width - divide_up(kernel.reach, kernel.pixel_bytes);
      x_limit_ = static_cast<float>(linear_ ? last + 1 : last);
      y_limit_ = static_cast<float>(in.size.height - 1);
    }
    // The other borders fold every point into the input, and give `fill_` no weight.
    if (mode_ == BorderMode::constant) {
      const std::size_t size = size_of(in.dtype);
      for (int i = 0; i < 2 * in.channels; ++i) {
        write_float(sampling.border.value[i % in.channels], in.dtype, &fill_[0][i * size]);
      }
      fill_[1] = fill_[0];
    }
  }

  /// `in` is the raster that this was made for, or another of its planes.
  const Footprints& locate(const Raster& in, const Points& points, int count) {
    linear_ ? locate<true>(in, points, count) : locate<false>(in, points, count);
    return footprints_;
  }

 private:
  template <bool kLinear>
  void locate(const Raster& in, const Points& points, int count) {
    const Footprints::Source source{in.data, in.stride};
    // Most warps are near upright, so later runs will read further down.
    const std::uint8_t* const below = in.data + 4 * in.stride;
    const bool wide = kLanes * in.step > 64;
    const F32 x_limit = hn::Set(kF32, x_limit_);
    const F32 y_limit = hn::Set(kF32, y_limit_);
    const I32 step = hn::Set(kI32, static_cast<std::int32_t>(in.step));
    const I32 stride = hn::Set(kI32, static_cast<std::int32_t>(in.stride));
    const auto interior = [&](F32 x, F32 y) HWY_ATTR {
      return hn::AllTrue(kF32, hn::And(hn::And(hn::Lt(x, x_limit), hn::Lt(y, y_limit)),
                                       hn::Ge(hn::Min(x, y), hn::Zero(kF32))));
    };
    const auto split = [](F32 value, float* fraction) HWY_ATTR {
      if constexpr (kLinear) {
        const I32 whole = hn::ConvertInRangeTo(kI32, value);
        hn::Store(hn::Sub(value, hn::ConvertTo(kF32, whole)), kF32, fraction);
        return whole;
      } else {
        return hn::ConvertInRangeTo(kI32, hn::Round(value));
      }
    };
    for (std::size_t i = 0, end = count; i < end; i += kLanes) {
      F32 x = hn::Load(kF32, &points.x[i]);
      F32 y = hn::Load(kF32, &points.y[i]);
      if (!interior(x, y)) [[unlikely]] {
        x = fold(x, in.size.width);
        y = fold(y, in.size.height);
        if (!interior(x, y)) {
          locate_at_edge(in, x, y, i);
          continue;
        }
      }
      const I32 column = split(x, &footprints_.right[i]);
      const I32 row = split(y, &footprints_.down[i]);
      hn::Store(hn::Add(hn::Mul(row, stride), hn::Mul(column, step)), kI32,
                &footprints_.offsets[i]);
      footprints_.sources[i / kLanes] = source;
      hwy::Prefetch(below + footprints_.offsets[i]);
      if (wide) {
        hwy::Prefetch(below + footprints_.offsets[i + kLanes / 2]);
      }
    }
  }

  /// A coordinate in or just beside the input that gives the same sample.
  [[nodiscard]] HWY_INLINE F32 fold(F32 value, int length) const {
    const auto last = static_cast<float>(length - 1);
    if (mode_ == BorderMode::constant) {
      return confine(value, -2, last + 1);
    }
    return mode_ == BorderMode::replicate ? confine(value, 0, last) : mirror(value, last);
  }

  HWY_INLINE void locate_at_edge(const Raster& in, F32 x, F32 y, std::size_t i) {
    const F32 left = linear_ ? hn::Floor(x) : hn::Round(x);
    const F32 top = linear_ ? hn::Floor(y) : hn::Round(y);
    hn::Store(hn::Sub(x, left), kF32, &footprints_.right[i]);
    hn::Store(hn::Sub(y, top), kF32, &footprints_.down[i]);

    const auto beyond = [](F32 corner, int length) HWY_ATTR {
      return hn::Or(hn::Lt(corner, hn::Set(kF32, -1)),
                    hn::Ge(corner, hn::Set(kF32, static_cast<float>(length))));
    };
    if (hn::AllTrue(kF32, hn::Or(beyond(left, in.size.width), beyond(top, in.size.height)))) {
      hn::Store(hn::Zero(kI32), kI32, &footprints_.offsets[i]);
      footprints_.sources[i / kLanes] = {fill_[0].data(), sizeof(fill_[0])};
      return;
    }
    alignas(kBytes) std::array<std::int32_t, kLanes> xs;
    alignas(kBytes) std::array<std::int32_t, kLanes> ys;
    hn::Store(hn::ConvertInRangeTo(kI32, left), kI32, xs.data());
    hn::Store(hn::ConvertInRangeTo(kI32, top), kI32, ys.data());
    kernel_.copy(in, xs.data(), ys.data(), linear_ ? 2 : 1, fill_[0].data(), &patches_[i]);
    hn::Store(hn::Mul(hn::Iota(kI32, 0), hn::Set(kI32, sizeof(Patch))), kI32,
              &footprints_.offsets[i]);
    footprints_.sources[i / kLanes] = {patches_[i][0].data(), sizeof(fill_[0])};
  }

  Footprints footprints_;
  PerPoint<Patch> patches_{};
  alignas(float) Patch fill_{};
  Kernel kernel_;
  BorderMode mode_;
  bool linear_;
  /// From 0 up to these, a kernel can read a footprint in place.
  float x_limit_ = 0;
  float y_limit_ = 0;
};

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
