// The median by sorting networks. Each column is sorted once for all the windows that hold it.
// Sorting a window's rows as well leaves the median on or beside its rising diagonal.

#include "core/fail.h"
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/filter/median.cc"
#include <hwy/foreach_target.h>

#include "ops/filter/ring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// `vector(0)` to `vector(kCount - 1)`, sorted lane by lane. The compiler drops the comparisons
/// that only unused results need.
template <int kCount, class Make>
HWY_INLINE auto sorted(const Make& vector) {
  std::array<decltype(vector(0)), kCount> v;
  for (int i = 0; i < kCount; ++i) {
    v[i] = vector(i);
  }
  const auto order = [&v](int low, int high) HWY_ATTR {
    const auto least = hn::Min(v[low], v[high]);
    v[high] = hn::Max(v[low], v[high]);
    v[low] = least;
  };
  if constexpr (kCount == 3) {
    order(0, 1), order(1, 2), order(0, 1);
  } else {
    order(0, 1), order(3, 4), order(2, 4), order(2, 3), order(1, 4);
    order(0, 3), order(0, 2), order(1, 3), order(1, 2);
  }
  return v;
}

/// `sample(k, i)` is the k-th least of the window's column i.
template <int kSize, class Sample>
HWY_INLINE auto median_of(const Sample& sample) {
  const auto row = [&](int k) HWY_ATTR {
    return sorted<kSize>([&](int i) HWY_ATTR { return sample(k, i); });
  };
  if constexpr (kSize == 3) {
    const std::array diagonal{row(0)[2], row(1)[1], row(2)[0]};
    return sorted<3>([&](int i) HWY_ATTR { return diagonal[i]; })[1];
  } else {
    const std::array m{row(0), row(1), row(2), row(3), row(4)};
    const std::array candidates{hn::Max(hn::Max(m[0][3], m[1][2]), hn::Max(m[2][1], m[3][0])),
                                sorted<5>([&](int i) HWY_ATTR { return m[i][4 - i]; })[2],
                                hn::Min(hn::Min(m[1][4], m[2][3]), hn::Min(m[3][2], m[4][1]))};
    return sorted<3>([&](int i) HWY_ATTR { return candidates[i]; })[1];
  }
}

template <int kSize, class T>
HWY_FLATTEN void median_row(std::span<const T* const> window, std::span<T*> scratch,
                            std::ptrdiff_t channels, std::ptrdiff_t count, T* out) {
  std::array<const T*, kSize> rows;
  std::array<T*, kSize> ranked;
  std::copy_n(window.begin(), kSize, rows.begin());
  std::copy_n(scratch.begin(), kSize, ranked.begin());
  for (std::ptrdiff_t x = 0; x < count + (kSize - 1) * channels; x += kLanesOf<T>) {
    const auto column =
        sorted<kSize>([&](int i) HWY_ATTR { return hn::Load(kTag<T>, rows[i] + x); });
    for (int k = 0; k < kSize; ++k) {
      hn::Store(column[k], kTag<T>, ranked[k] + x);
    }
  }
  write_steps<kLanesOf<T>>(out, count, [ranked, channels](std::ptrdiff_t x, T* to) HWY_ATTR {
    const auto sample = [&](int k, int i)
                            HWY_ATTR { return hn::LoadU(kTag<T>, ranked[k] + x + i * channels); };
    hn::StoreU(median_of<kSize>(sample), kTag<T>, to);
  });
}

template <class T>
void median_tile(const Neighbourhoods& source, Rect tile, const MutableImageView& out) {
  Arena arena;
  const int size = source.kernel.height;
  const BorderedRows<T> rows(arena, source, tile);
  Ring<T> ring(rows, size);
  const std::span<T*> scratch = rows.new_lines(size);
  const int count = tile.width * rows.channels();
  const auto filter = size == 3 ? median_row<3, T> : median_row<5, T>;
  for (int y = 0; y < tile.height; ++y) {
    if constexpr (std::is_same_v<T, Rank>) {
      // Each median overwrites samples that no later window holds.
      T* const medians = scratch[0];
      filter(ring.advance(), scratch, rows.channels(), count, medians);
      write_row_as(out.dtype, out.row(y), count,
                   [medians](std::ptrdiff_t x) HWY_ATTR { return Quad<T>::load(medians + x); });
    } else {
      filter(ring.advance(), scratch, rows.channels(), count, out.row(y));
    }
  }
}

void median(const Neighbourhoods& source, const MutableImageView& out, Work work) {
  const bool bytes = out.dtype == DType::u8;
  const auto filter = bytes ? median_tile<std::uint8_t> : median_tile<Rank>;
  // Each sample is held twice: as it came, and in a sorted column.
  for_each_tile(source, bytes ? 2 : 8, out, work,
                [&](Rect tile, const MutableImageView& to) { filter(source, tile, to); });
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void median_blur(const ImageView& in, const MutableImageView& out, int size, const Border& border,
                 Work work) {
  const Neighbourhoods source{in, {size, size}, border};
  require_alike("median_blur", in, out);
  require(size == 3 || size == 5, "median_blur takes a size of 3 or 5, not {}", size);
  require_valid("median_blur", source);
  FOVEAL_DISPATCH(median)(source, out, work);
}

}  // namespace foveal::ops
#endif
