// Reads YUV frames. Only the listed columns are converted, and each before any is blended, so the
// pixels are those of converting the whole frame first.

#include <algorithm>
#include "core/formats.h"
#include "ops/cpu/colors.h"
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/yuv.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/interleave-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// What a U and a V add to red, green and blue, with the rounding.
struct Chroma {
  HWY_INLINE Chroma(const YuvToRgb& k, I32 u, I32 v) {
    const auto times = [](I32 values, int gain)
                           HWY_ATTR { return hn::Mul(values, hn::Set(kI32, gain)); };
    // U and V stay unsigned; their offset of 128 goes into the constant.
    const auto rest = [](int gains)
                          HWY_ATTR { return hn::Set(kI32, (1 << (kYuvBits - 1)) - 128 * gains); };
    terms = {
        hn::Add(times(v, k.red_v), rest(k.red_v)),
        hn::Add(hn::Add(times(u, k.green_u), times(v, k.green_v)), rest(k.green_u + k.green_v)),
        hn::Add(times(u, k.blue_u), rest(k.blue_u))};
  }

  /// `y` is above black.
  [[nodiscard]] HWY_INLINE std::array<I32, 3> with_luma(const YuvToRgb& k, I32 y) const {
    const I32 luma = hn::Mul(y, hn::Set(kI32, k.luma));
    const auto sum = [&](int i)
                         HWY_ATTR { return hn::ShiftRight<kYuvBits>(hn::Add(luma, terms[i])); };
    return {sum(0), sum(1), sum(2)};
  }

  std::array<I32, 3> terms{};
};

/// `luma` is above black, and `chroma` has a U and a V for each two of it.
HWY_INLINE std::array<U8, 3> convert_pairs(const YuvToRgb& k, U8 luma, U8 chroma) {
  const std::array four = lane_bytes(luma);
  const std::array uv = lane_bytes(chroma);
  const Chroma left(k, uv[0], uv[1]);
  const Chroma right(k, uv[2], uv[3]);
  const std::array rgb{left.with_luma(k, four[0]), left.with_luma(k, four[1]),
                       right.with_luma(k, four[2]), right.with_luma(k, four[3])};
  const auto plane = [&](int i) HWY_ATTR {
    return pack_lanes(rgb[0][i], rgb[1][i], rgb[2][i], rgb[3][i]);
  };
  return {plane(0), plane(1), plane(2)};
}

/// Y, and alternating U and V, for a vector of pixels from an even `x` on.
HWY_INLINE std::array<U8, 2> load_pairs(PixelFormat format,
                                        const std::array<const std::uint8_t*, 3>& rows,
                                        std::ptrdiff_t x) {
  if (format == PixelFormat::yuyv || format == PixelFormat::uyvy) {
    U8 even;
    U8 odd;
    hn::LoadInterleaved2(kU8, rows[0] + 2 * x, even, odd);
    return format == PixelFormat::yuyv ? std::array{even, odd} : std::array{odd, even};
  }
  const U8 luma = hn::LoadU(kU8, rows[0] + x);
  if (format == PixelFormat::i420) {
    const auto spread = [&](int i) HWY_ATTR {
      return hn::PromoteTo(kU16, hn::LoadU(hn::Half<decltype(kU8)>(), rows[i] + x / 2));
    };
    return {luma, hn::BitCast(kU8, hn::Or(spread(1), hn::ShiftLeft<8>(spread(2))))};
  }
  const U8 chroma = hn::LoadU(kU8, rows[1] + x);
  return {luma, format == PixelFormat::nv12 ? chroma : hn::Reverse2(kU8, chroma)};
}

void convert_row(const ImageView& in, const YuvToRgb k, int y, const MutableImageView& out) {
  static_assert(kBytes <= kLeastYuvWidth);
  const PixelFormat format = in.format;
  std::array<const std::uint8_t*, 3> rows{in.row(y)};
  for (std::size_t plane = 1; plane < plane_count(format); ++plane) {
    rows[plane] = in.row(y / 2, plane);
  }
  std::uint8_t* const to = out.row(y);
  const bool blue_first = starts_with_blue(out.format);
  const bool has_alpha = channel_count(out.format) == 4;
  const U8 black = hn::Set(kU8, static_cast<std::uint8_t>(k.black));
  cover_exactly<kBytes>(in.width, [&](std::ptrdiff_t x) HWY_ATTR {
    const std::array yuv = load_pairs(format, rows, x);
    const std::array rgb = convert_pairs(k, hn::SaturatedSub(yuv[0], black), yuv[1]);
    const U8 first = blue_first ? rgb[2] : rgb[0];
    const U8 third = blue_first ? rgb[0] : rgb[2];
    if (has_alpha) {
      hn::StoreInterleaved4(first, rgb[1], third, hn::Set(kU8, 255), kU8, to + 4 * x);
    } else {
      hn::StoreInterleaved3(first, rgb[1], third, kU8, to + 3 * x);
    }
  });
}

/// Whether each two columns share their U and V, as in a whole row.
bool comes_in_pairs(std::span<const int> columns) {
  for (std::size_t i = 1; i < columns.size(); i += 2) {
    if (columns[i] / 2 != columns[i - 1] / 2) {
      return false;
    }
  }
  return true;
}

class YuvReader final : public FrameReader {
 public:
  YuvReader(const ImageSpec& spec, const ColorPlan& color, std::span<const int> columns)
      : FrameReader(std::ssize(columns), 3),
        sites_(yuv_sites(spec.format)),
        matrix_(spec.matrix, spec.range),
        red_plane_(starts_with_blue(color.to) ? 2 : 0),
        samples_(3, width() + 1) {
    const bool paired = sites_[1].plane == sites_[2].plane && comes_in_pairs(columns);
    for (int i = 0; i < (paired ? 2 : 3); ++i) {
      const bool alternates = paired && i == 1;
      AlignedVector<int> bytes(alternates ? round_up(width(), 2) : width());
      for (std::size_t x = 0; x < bytes.size(); ++x) {
        bytes[x] =
            alternates ? sites_[1 + x % 2].byte(columns[x - x % 2]) : sites_[i].byte(columns[x]);
      }
      gathers_.emplace_back(std::move(bytes), row_bytes(spec, sites_[i].plane));
    }
  }

  void read(int y, const Planes& out) override {
    const int next = row_after(y);
    for (std::size_t i = 0; i < gathers_.size(); ++i) {
      const SampleSite& site = sites_[i];
      const int row = y >> site.y_shift;
      if (std::exchange(held_[i], row) != row) {
        gathers_[i](frame().row(row, site.plane), frame().row(next >> site.y_shift, site.plane),
                    samples_[i]);
      }
    }
    const YuvToRgb k = matrix_;
    const std::uint8_t* const first = samples_[1];
    const std::uint8_t* const second = samples_[2];
    if (gathers_.size() == 3) {
      return convert(out, [&](U8 luma, std::ptrdiff_t x) HWY_ATTR {
        return map_widened(luma, hn::Load(kU8, first + x), hn::Load(kU8, second + x),
                           [&](I32 one, I32 u, I32 v)
                               HWY_ATTR { return Chroma(k, u, v).with_luma(k, one); });
      });
    }
    convert(out, [&](U8 luma, std::ptrdiff_t x)
                     HWY_ATTR { return convert_pairs(k, luma, hn::Load(kU8, first + x)); });
  }

 private:
  void forget() override { held_.fill(-1); }

  template <class ToRgb>
  HWY_INLINE void convert(const Planes& planes, const ToRgb& to_rgb) {
    const std::array out{planes[red_plane_], planes[1], planes[2 - red_plane_]};
    const std::uint8_t* const luma = samples_[0];
    const U8 black = hn::Set(kU8, static_cast<std::uint8_t>(matrix_.black));
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
      const std::array rgb = to_rgb(hn::SaturatedSub(hn::Load(kU8, luma + x), black), x);
      for (int i = 0; i < 3; ++i) {
        hn::StoreU(rgb[i], kU8, out[i] + x);
      }
    }
  }

  std::array<SampleSite, 3> sites_;
  YuvToRgb matrix_;
  int red_plane_;
  /// Y, U and V for each column; or Y, and a U and a V for each pair of columns.
  AlignedVector<ByteGather> gathers_;
  Lines<std::uint8_t> samples_;
  /// The rows that `samples_` came from.
  std::array<int, 3> held_{};
};

RowSourcePtr yuv_reader(const ImageSpec& frame, const ColorPlan& color,
                        std::span<const int> columns) {
  return std::make_unique<YuvReader>(frame, color, columns);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_yuv_reader(const ImageSpec& frame, const ColorPlan& color,
                             std::span<const int> columns) {
  return FOVEAL_DISPATCH(yuv_reader)(frame, color, columns);
}

void yuv_to_rgb(const ImageView& in, const YuvToRgb& matrix, int y, const MutableImageView& out) {
  FOVEAL_DISPATCH(convert_row)(in, matrix, y, out);
}

}  // namespace foveal::ops
#endif
