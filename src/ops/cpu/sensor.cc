// Reads what a sensor gives: Bayer patterns, which get OpenCV's bilinear demosaic, and grey of more
// than 8 bits.

#include <algorithm>
#include <cstring>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/sensor.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// Collects the listed samples of a line of T, as bytes.
template <class T>
class SampleGather {
 public:
  /// The line holds `length` columns from `first` on.
  SampleGather(const ImageSpec& spec, const ColorPlan& color, std::span<const int> columns,
               int first, int length)
      : width_(std::ssize(columns)),
        shift_(spec.bits - 8),
        keep_depth_(color.keep_depth),
        gather_(list_bytes(columns, first), length * sizeof(T)),
        wide_(1, width_) {}

  void operator()(const T* line, const T* next, const Planes& out, int channel) {
    if constexpr (sizeof(T) == 1) {
      gather_(line, next, out[channel]);
    } else {
      const std::uint16_t* wide = wide_[0];
      gather_(reinterpret_cast<const std::uint8_t*>(line),
              reinterpret_cast<const std::uint8_t*>(next),
              reinterpret_cast<std::uint8_t*>(wide_[0]));
      const auto narrow = [&](int shift, std::uint16_t mask, std::uint8_t* to) HWY_ATTR {
        const auto bytes = [&](std::ptrdiff_t x) HWY_ATTR {
          const U16 shifted = hn::ShiftRightSame(hn::Load(kU16, wide + x), shift);
          return hn::BitCast(kI16, hn::And(shifted, hn::Set(kU16, mask)));
        };
        for (std::ptrdiff_t x = 0, end = width_; x < end; x += kBytes) {
          hn::StoreU(hn::OrderedDemote2To(kU8, bytes(x), bytes(x + kBytes / 2)), kU8, to + x);
        }
      };
      if (keep_depth_) {
        narrow(0, 0xff, out[2 * channel]);
        narrow(8, 0xff, out[2 * channel + 1]);
      } else {
        narrow(shift_, 0xffff, out[channel]);
      }
    }
  }

 private:
  static AlignedVector<int> list_bytes(std::span<const int> columns, int first) {
    AlignedVector<int> bytes(columns.size() * sizeof(T));
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = (columns[i / sizeof(T)] - first) * sizeof(T) + i % sizeof(T);
    }
    return bytes;
  }

  int width_;
  int shift_;
  bool keep_depth_;
  ByteGather gather_;
  Lines<std::uint16_t> wide_;
};

class DeepGrayReader final : public FrameReader {
 public:
  DeepGrayReader(const ImageSpec& spec, const ColorPlan& color, std::span<const int> columns)
      : FrameReader(std::ssize(columns), color.keep_depth ? 2 : 1),
        gather_(spec, color, columns, 0, spec.width) {}

  void read(int y, const Planes& out) override {
    const auto row = [&](int i) { return reinterpret_cast<const std::uint16_t*>(frame().row(i)); };
    gather_(row(y), row(row_after(y)), out, 0);
  }

 private:
  SampleGather<std::uint16_t> gather_;
};

/// (a + b + c + d + 2) >> 2 without wider lanes: the mean of two means is one too high where it and
/// one of them have both rounded up.
template <class V>
HWY_INLINE V mean_of_four(V a, V b, V c, V d) {
  const V ab = hn::AverageRound(a, b);
  const V cd = hn::AverageRound(c, d);
  const V excess = hn::And(hn::Or(hn::Xor(a, b), hn::Xor(c, d)), hn::Xor(ab, cd));
  return hn::Sub(hn::AverageRound(ab, cd), hn::And(excess, hn::Set(hn::DFromV<V>(), 1)));
}

template <class T>
class BayerReader final : public FrameReader {
 public:
  BayerReader(const ImageSpec& spec, const ColorPlan& color, std::span<const int> columns)
      : FrameReader(std::ssize(columns), color.keep_depth ? 6 : 3),
        red_(red_site(spec.format)),
        red_plane_(starts_with_blue(color.to) ? 2 : 0),
        first_(std::clamp(std::ranges::min(columns), 1, spec.width - 2)),
        count_(std::clamp(std::ranges::max(columns), 1, spec.width - 2) - first_ + 1),
        mosaic_(3, count_ + 2),
        rgb_(3, count_ + 2),
        gather_(spec, color, columns, first_ - 1, count_ + 2) {}

  void read(int y, const Planes& out) override {
    // The outermost pixels repeat the ones beside them.
    y = std::clamp(y, 1, frame().height - 2);
    for (int row = y - 1; row <= y + 1; ++row) {
      if (std::exchange(held_[row % 3], row) != row) {
        std::memcpy(mosaic_[row % 3], frame().row(row) + (first_ - 1) * sizeof(T),
                    (count_ + 2) * sizeof(T));
      }
    }
    const bool has_red = (y + red_[1]) % 2 == 0;
    const int own_plane = has_red ? red_plane_ : 2 - red_plane_;
    demosaic(y, (first_ + red_[0]) % 2 == (has_red ? 0 : 1), rgb_[own_plane] + 1, rgb_[1] + 1,
             rgb_[2 - own_plane] + 1);
    for (int channel = 0; channel < 3; ++channel) {
      T* const line = rgb_[channel];
      line[0] = line[1];
      line[count_ + 1] = line[count_];
      gather_(line, line, out, channel);
    }
  }

 private:
  void forget() override { held_.fill(-1); }

  /// A row has green and one of red and blue, its `own` colour, by turns.
  void demosaic(int y, bool starts_with_own, T* own, T* green, T* other) const {
    const hn::ScalableTag<T> d;
    const T* const above = mosaic_[(y - 1) % 3];
    const T* const middle = mosaic_[y % 3];
    const T* const below = mosaic_[(y + 1) % 3];
    const auto is_own =
        hn::Eq(hn::And(hn::Iota(d, starts_with_own ? 0 : 1), hn::Set(d, 1)), hn::Zero(d));
    for (std::ptrdiff_t x = 0, end = count_; x < end; x += kBytes / sizeof(T)) {
      const auto at = [&](const T* row, int i) HWY_ATTR { return hn::LoadU(d, row + x + i); };
      const auto centre = at(middle, 1);
      const auto cross = mean_of_four(at(middle, 0), at(middle, 2), at(above, 1), at(below, 1));
      const auto corners = mean_of_four(at(above, 0), at(above, 2), at(below, 0), at(below, 2));
      const auto sides = hn::AverageRound(at(middle, 0), at(middle, 2));
      const auto ends = hn::AverageRound(at(above, 1), at(below, 1));
      hn::StoreU(hn::IfThenElse(is_own, centre, sides), d, own + x);
      hn::StoreU(hn::IfThenElse(is_own, cross, centre), d, green + x);
      hn::StoreU(hn::IfThenElse(is_own, corners, ends), d, other + x);
    }
  }

  std::array<int, 2> red_;
  int red_plane_;
  /// The inner columns to demosaic. Lines have one more on each side.
  int first_;
  int count_;
  Lines<T> mosaic_;
  Lines<T> rgb_;
  SampleGather<T> gather_;
  std::array<int, 3> held_{};
};

RowSourcePtr sensor_reader(const ImageSpec& frame, const ColorPlan& color,
                           std::span<const int> columns) {
  if (!is_bayer(frame.format)) {
    return std::make_unique<DeepGrayReader>(frame, color, columns);
  }
  if (frame.dtype == DType::u16) {
    return std::make_unique<BayerReader<std::uint16_t>>(frame, color, columns);
  }
  return std::make_unique<BayerReader<std::uint8_t>>(frame, color, columns);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_sensor_reader(const ImageSpec& frame, const ColorPlan& color,
                                std::span<const int> columns) {
  return FOVEAL_DISPATCH(sensor_reader)(frame, color, columns);
}

}  // namespace foveal::ops
#endif
