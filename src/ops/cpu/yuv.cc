// Reads YUV frames. Only the listed columns are converted, and each before any is blended, so the
// pixels are those of converting the whole frame first.

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/yuv.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

class YuvReader final : public FrameReader {
 public:
  YuvReader(const ImageSpec& spec, const ColorPlan& color, std::span<const int> columns)
      : FrameReader(std::ssize(columns), 3),
        sites_(yuv_sites(spec.format)),
        matrix_(spec.matrix, spec.range),
        red_plane_(starts_with_blue(color.to) ? 2 : 0),
        samples_(3, width()) {
    for (const SampleSite& site : sites_) {
      std::vector<int> bytes(columns.size());
      std::ranges::transform(columns, bytes.begin(), [&](int x) { return site.byte(x); });
      gathers_.emplace_back(std::move(bytes), row_bytes(spec, site.plane));
    }
  }

  void read(int y, const Planes& out) override {
    const int next = row_after(y);
    for (int i = 0; i < 3; ++i) {
      const SampleSite& site = sites_[i];
      const int row = y >> site.y_shift;
      if (std::exchange(held_[i], row) != row) {
        gathers_[i](frame().row(row, site.plane), frame().row(next >> site.y_shift, site.plane), samples_[i]);
      }
    }
    convert(out[red_plane_], out[1], out[2 - red_plane_]);
  }

 private:
  void forget() override { held_.fill(-1); }

  void convert(std::uint8_t* red, std::uint8_t* green, std::uint8_t* blue) {
    const YuvToRgb k = matrix_;
    // U and V stay unsigned; their offset of 128 goes into the constant.
    const auto sum = [](I32 luma, I32 chroma, int gains) HWY_ATTR {
      const I32 constant = hn::Set(kI32, (1 << (kYuvBits - 1)) - 128 * gains);
      return hn::ShiftRight<kYuvBits>(hn::Add(hn::Add(luma, constant), chroma));
    };
    const auto times = [](I32 values, int gain) HWY_ATTR { return hn::Mul(values, hn::Set(kI32, gain)); };
    const auto to_rgb = [&](I32 y, I32 u, I32 v) HWY_ATTR {
      const I32 luma = times(y, k.luma);
      return std::array{sum(luma, times(v, k.red_v), k.red_v),
                        sum(luma, hn::Add(times(u, k.green_u), times(v, k.green_v)), k.green_u + k.green_v),
                        sum(luma, times(u, k.blue_u), k.blue_u)};
    };
    const Planes in = planes_of(samples_, 0, 3);
    const U8 black = hn::Set(kU8, static_cast<std::uint8_t>(k.black));
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
      const std::array rgb = map_widened(hn::SaturatedSub(hn::Load(kU8, in[0] + x), black),
                                         hn::Load(kU8, in[1] + x), hn::Load(kU8, in[2] + x), to_rgb);
      hn::StoreU(rgb[0], kU8, red + x);
      hn::StoreU(rgb[1], kU8, green + x);
      hn::StoreU(rgb[2], kU8, blue + x);
    }
  }

  std::array<SampleSite, 3> sites_;
  YuvToRgb matrix_;
  int red_plane_;
  std::vector<ByteGather> gathers_;
  /// Y, U and V for each column, and the rows that they came from.
  Lines<std::uint8_t> samples_;
  std::array<int, 3> held_{};
};

RowSourcePtr yuv_reader(const ImageSpec& frame, const ColorPlan& color, std::span<const int> columns) {
  return std::make_unique<YuvReader>(frame, color, columns);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_yuv_reader(const ImageSpec& frame, const ColorPlan& color, std::span<const int> columns) {
  return FOVEAL_DISPATCH(yuv_reader)(frame, color, columns);
}

}  // namespace foveal::ops
#endif
