#include "ops/regions/scan.h"

#include <algorithm>
#include <utility>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/regions/scan.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// `test(load)` is the mask of the lanes that belong, where `load` takes a vector from a row.
template <class Tag, class Test>
HWY_INLINE void add_runs(Tag d, Run span, Region& region, const Test& test) {
  const int lanes = static_cast<int>(hn::Lanes(d));
  const int width = span.end - span.begin;
  // The first place from x on that does, or does not, belong.
  const auto find = [&](int x, bool belongs) HWY_ATTR {
    const auto first_in = [&](const auto& load) HWY_ATTR {
      return static_cast<int>(hn::FindFirstTrue(d, belongs ? test(load) : hn::Not(test(load))));
    };
    for (; x + lanes <= width; x += lanes) {
      if (const int lane = first_in([&](auto* row) HWY_ATTR { return hn::LoadU(d, row + x); });
          lane >= 0) {
        return x + lane;
      }
    }
    const int lane = first_in([&](auto* row) HWY_ATTR { return hn::LoadN(d, row + x, width - x); });
    return lane >= 0 ? std::min(x + lane, width) : width;
  };
  for (int x = find(0, true); x < width; x = find(x, true)) {
    const int begin = std::exchange(x, find(x, false));
    region.push_back({span.y, span.begin + begin, span.begin + x});
  }
}

template <class Sample>
Region samples_where(const ImageView& image, int value, bool is_equal) {
  const hn::ScalableTag<Sample> d;
  const auto wanted = hn::Set(d, static_cast<Sample>(value));
  Region region;
  for (int y = 0; y < image.height; ++y) {
    const auto* row = reinterpret_cast<const Sample*>(image.row(y));
    add_runs(d, {y, 0, image.width}, region, [&](const auto& load) HWY_ATTR {
      return is_equal ? hn::Eq(load(row), wanted) : hn::Ne(load(row), wanted);
    });
  }
  return region;
}

Region scan_image(const ImageView& image, int value, bool is_equal) {
  return image.dtype == DType::u8 ? samples_where<std::uint8_t>(image, value, is_equal)
                                  : samples_where<std::uint16_t>(image, value, is_equal);
}

void scan_scores(const float* upper, const float* lower, float weight, float threshold, Run span,
                 Region& region) {
  const F32 down = hn::Set(kF32, weight);
  const F32 least = hn::Set(kF32, threshold);
  add_runs(kF32, span, region, [&](const auto& load) HWY_ATTR {
    const F32 above = load(upper);
    return hn::Gt(hn::Add(above, hn::Mul(down, hn::Sub(load(lower), above))), least);
  });
}

void mix(const float* first, std::ptrdiff_t step, std::span<const float> weights,
         std::span<float> out) {
  const auto sum = [&](const float* row, const auto& load) HWY_ATTR {
    F32 total = hn::Zero(kF32);
    for (std::ptrdiff_t i = 0; i < std::ssize(weights); ++i) {
      total = hn::Add(total, hn::Mul(hn::Set(kF32, weights[i]), load(row + i * step)));
    }
    return total;
  };
  const std::size_t count = out.size();
  if (count < kLanes) {
    const auto some = [count](const float* row) HWY_ATTR { return hn::LoadN(kF32, row, count); };
    return hn::StoreN(sum(first, some), kF32, out.data(), count);
  }
  const auto whole = [](const float* row) HWY_ATTR { return hn::LoadU(kF32, row); };
  for (std::size_t i = 0; i < count; i += kLanes) {
    const std::size_t x = std::min(i, count - kLanes);
    hn::StoreU(sum(first + x, whole), kF32, &out[x]);
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

Region region_where(const ImageView& image, int value, bool is_equal) {
  return FOVEAL_DISPATCH(scan_image)(image, value, is_equal);
}

void add_runs_above(const float* upper, const float* lower, float weight, float threshold, Run span,
                    Region& region) {
  FOVEAL_DISPATCH(scan_scores)(upper, lower, weight, threshold, span, region);
}

void mix_rows(const float* first, std::ptrdiff_t step, std::span<const float> weights,
              std::span<float> out) {
  FOVEAL_DISPATCH(mix)(first, step, weights, out);
}

}  // namespace foveal::ops
#endif
