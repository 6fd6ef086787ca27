#include "ops/cpu/transform.h"

#include <algorithm>

#include "core/lru_cache.h"
#include "foveal/simd.h"
#include "ops/cpu/bands.h"
#include "ops/cpu/float_resize.h"
#include "ops/cpu/lines.h"
#include "ops/cpu/rows.h"

namespace foveal::ops {
namespace {

/// A band starts its chain anew, which for a quarter turn means a whole band of columns.
constexpr int kLeastRows = 128;

struct Job {
  ImageSpec in;
  ImageSpec out;
  Transform how;
  std::string_view target = simd_target();

  [[nodiscard]] ResizePlan resize_plan() const {
    return plan_resize(how.resize, how.orientation.size(), out.size(),
                       {0, 0, out.width, out.height});
  }
  bool operator==(const Job&) const = default;
};

struct ByteChain {
  using Key = Job;

  explicit ByteChain(const Job& job)
      : plan{job.in, job.how.orientation, {job.out.format, job.how.gray}, job.resize_plan()},
        source(make_resizer(plan)),
        lines(4, job.out.width) {
    std::fill_n(lines[3], job.out.width, 255);
  }

  PixelPlan plan;
  RowSourcePtr source;
  /// The last is opaque, unless the source has an alpha of its own.
  Lines<std::uint8_t> lines;
};

struct FloatChain {
  using Key = Job;

  explicit FloatChain(const Job& job)
      : plan(job.resize_plan()), resizer(plan, channel_count(job.in.format)) {}

  ResizePlan plan;
  FloatResizer resizer;
};

template <class Chain>
Chain& chain_for(const Job& job) {
  thread_local LruCache<Chain, 8> chains;
  return chains.get(job);
}

}  // namespace

void transform(const ImageView& in, const MutableImageView& out, const Transform& how, Work work) {
  const Job job{in, out, how};
  for_each_band(out.height, work, kLeastRows, [&](int begin, int end) {
    auto& chain = chain_for<ByteChain>(job);
    const Planes row = planes_of(chain.lines, 0, 4);
    const int step = chain.source->planes() == 1 ? 0 : 1;
    chain.source->start(in);
    for (int y = begin; y < end; ++y) {
      chain.source->read(y, row);
      pack_pixels({row[0], row[step], row[2 * step], row[3]}, channel_count(out.format), 1,
                  out.width, out.row(y));
    }
  });
}

void resize_floats(const ImageView& in, const MutableImageView& out, Resize mode, Work work) {
  const Job job{in, out, {Orientation({0, 0, in.width, in.height}), mode}};
  const std::size_t channels = channel_count(in.format);
  for_each_band(out.height, work, kLeastRows, [&](int begin, int end) {
    auto& chain = chain_for<FloatChain>(job);
    const int first = chain.plan.x.lowest_index();
    const int columns = chain.plan.x.highest_index() - first + 1;
    const auto load = [&](int y, float* samples) {
      convert_samples(in.row(y) + first * channels * size_of(in.dtype), in.dtype, samples,
                      DType::f32, columns * channels);
    };
    chain.resizer.forget();
    for (int y = begin; y < end; ++y) {
      const std::span<const float> row = chain.resizer.read(y, load);
      store_samples(row.data(), row.size(), out.dtype, out.row(y));
    }
  });
}

}  // namespace foveal::ops
