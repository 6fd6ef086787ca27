// OpenCV's area resize. It sums in f32, so the order of the additions is part of the result, and
// no multiplication may be fused with one.

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/area.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/batch-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

class AreaStage final : public RowStage {
 public:
  AreaStage(RowSourcePtr source, const ResizePlan& plan)
      : RowStage(std::move(source), plan.x.outputs()),
        plan_(plan),
        batch_(input(), plan.y.highest_index(), plan.x.count),
        resized_(kBatchLines, width()),
        totals_(planes(), width()),
        columns_(round_up(widest_strip(plan.x.first) + plan.x.count, 16) * kBatchLines) {}

  void read(int y, const Planes& out) override {
    for (int tap = 0; tap < plan_.y.count; ++tap) {
      const float weight = plan_.y.weights[plan_.y.at(y, tap)];
      if (weight == 0) {
        break;
      }
      const int row = plan_.y.index(y, tap);
      if (!batch_.holds(row)) {
        resize_batch(row);
      }
      for (int plane = 0; plane < planes(); ++plane) {
        accumulate(resized_[batch_.line_of(row, plane)], weight, totals_[plane]);
      }
    }
    for (int plane = 0; plane < planes(); ++plane) {
      round_and_clear(totals_[plane], out[plane]);
    }
  }

 private:
  void forget() override { batch_.forget(); }

  /// A box's total outgrows f32's 24 bits, so `totals_` then holds the bits of integers.
  [[nodiscard]] bool sums_integers() const { return plan_.arithmetic == Arithmetic::box_mean; }

  void resize_batch(int first_row) {
    batch_.fill_from(first_row);
    const Taps& taps = plan_.x;
    float* const columns = columns_.data();
    for (int x = 0; x < width(); x += kStrip) {
      const int end = std::min(x + kStrip, width());
      batch_.transpose(taps.first[x] - taps.lowest_index(),
                       taps.first[end - 1] + taps.count - taps.first[x],
                       [&](std::ptrdiff_t quad, int vector, U8 bytes) HWY_ATTR {
                         float* to = columns + 4 * quad * kBatchLines + vector * kLanes;
                         const std::array samples = lane_bytes(bytes);
                         for (int i = 0; i < 4; ++i) {
                           hn::Store(hn::ConvertTo(kF32, samples[i]), kF32, to + i * kBatchLines);
                         }
                       });
      filter(x, end);
      store_lines(x, end);
    }
  }

  void filter(int begin, int end) {
    const int count = plan_.x.count;
    const int* const first = plan_.x.first.data();
    const float* const columns = columns_.data();
    const float* weights = &plan_.x.weights[plan_.x.at(begin, 0)];
    float* to = sums_.data();
    for (int x = begin, origin = first[begin]; x < end; ++x, to += kBatchLines) {
      const float* column = columns + std::ptrdiff_t{first[x] - origin} * kBatchLines;
      std::array<F32, kBatchVectors> sums{hn::Zero(kF32), hn::Zero(kF32), hn::Zero(kF32)};
      for (int tap = 0; tap < count; ++tap, ++weights, column += kBatchLines) {
        for (int vector = 0; vector < kBatchVectors; ++vector) {
          const F32 samples = hn::Load(kF32, column + vector * kLanes);
          sums[vector] = hn::Add(sums[vector], hn::Mul(samples, hn::Set(kF32, *weights)));
        }
      }
      for (int vector = 0; vector < kBatchVectors; ++vector) {
        hn::Store(sums[vector], kF32, to + vector * kLanes);
      }
    }
  }

  void store_lines(int begin, int end) {
    for (int vector = 0; vector < kBatchVectors; ++vector) {
      for (int x = begin; x < end; x += 4) {
        const float* from = &sums_[(x - begin) * kBatchLines + vector * kLanes];
        const auto sum = [&](int i) HWY_ATTR {
          return hn::BitCast(kU8, hn::Load(kF32, from + i * kBatchLines));
        };
        store_transposed({sum(0), sum(1), sum(2), sum(3)},
                         reinterpret_cast<std::uint8_t*>(resized_[vector * kLanes] + x),
                         resized_.stride() * sizeof(float));
      }
    }
  }

  void accumulate(const float* row, float weight, float* totals) const {
    const bool integers = sums_integers();
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kLanes) {
      const F32 total = hn::Load(kF32, totals + x);
      const F32 value = hn::Load(kF32, row + x);
      hn::Store(integers ? hn::BitCast(kF32, hn::Add(hn::BitCast(kI32, total),
                                                     hn::ConvertInRangeTo(kI32, value)))
                         : hn::Add(total, hn::Mul(value, hn::Set(kF32, weight))),
                kF32, totals + x);
    }
  }

  void round_and_clear(float* totals, std::uint8_t* out) const {
    const bool integers = sums_integers();
    const F32 share = hn::Set(kF32, plan_.gain());
    const auto take = [&](float* at) HWY_ATTR {
      const F32 total = hn::Load(kF32, at);
      hn::Store(hn::Zero(kF32), kF32, at);
      return round_small(integers ? hn::Mul(hn::ConvertTo(kF32, hn::BitCast(kI32, total)), share)
                                  : total);
    };
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
      float* at = totals + x;
      hn::StoreU(
          pack_in_order(take(at), take(at + kLanes), take(at + 2 * kLanes), take(at + 3 * kLanes)),
          kU8, out + x);
    }
  }

  const ResizePlan& plan_;
  Batch batch_;
  Lines<float> resized_;
  Lines<float> totals_;
  AlignedVector<float> columns_;
  AlignedVector<float> sums_ = AlignedVector<float>(kStrip * kBatchLines);
};

RowSourcePtr area_stage(RowSourcePtr input, const ResizePlan& plan) {
  return std::make_unique<AreaStage>(std::move(input), plan);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_area_stage(RowSourcePtr input, const ResizePlan& plan) {
  return FOVEAL_DISPATCH(area_stage)(std::move(input), plan);
}

}  // namespace foveal::ops
#endif
