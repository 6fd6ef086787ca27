// OpenCV's linear resize. The reader has put each output's two columns side by side, so both axes
// are blended in one pass, in 16-bit lanes.

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/linear.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

class LinearStage final : public RowStage {
 public:
  LinearStage(RowSourcePtr source, const ResizePlan& plan)
      : RowStage(std::move(source), plan.x.outputs()),
        y_(plan.y),
        digits_(2, 2 * round_up(width(), kChunk)),
        pairs_(2 * planes(), 2 * round_up(width(), kChunk)) {
    for (std::size_t i = 0; i < plan.x.fixed.size(); ++i) {
      const int high = std::min(plan.x.fixed[i] >> 4, 127);
      digits_[0][i] = static_cast<std::int8_t>(high);
      digits_[1][i] = static_cast<std::int8_t>(plan.x.fixed[i] - 16 * high);
    }
  }

  void read(int y, const Planes& out) override {
    const int above = y_.index(y, 0);
    const int below = y_.index(y, 1);
    const int upper = fetch(above, held_[0] == below ? 1 : 0);
    const int lower = fetch(below, 1 - upper);
    const I16 upper_weight = hn::Set(kI16, static_cast<std::int16_t>(y_.fixed[y_.at(y, 0)]));
    const I16 lower_weight = hn::Set(kI16, static_cast<std::int16_t>(y_.fixed[y_.at(y, 1)]));
    for (int plane = 0; plane < planes(); ++plane) {
      blend(pairs_[upper * planes() + plane], pairs_[lower * planes() + plane], upper_weight,
            lower_weight, out[plane]);
    }
  }

 private:
  void forget() override { held_ = {-1, -1}; }

  /// The slot that holds a source row, which is read into `spare` if none does.
  int fetch(int row, int spare) {
    if (held_[1 - spare] == row) {
      return 1 - spare;
    }
    if (held_[spare] != row) {
      input().read(row, planes_of(pairs_, spare * planes(), planes()));
      held_[spare] = row;
    }
    return spare;
  }

  void blend(const std::uint8_t* upper, const std::uint8_t* lower, I16 upper_weight,
             I16 lower_weight, std::uint8_t* out) const {
    const std::int8_t* high = digits_[0];
    const std::int8_t* low = digits_[1];
    // With a = 16·high + low, (Σ a·p) >> 4 is Σ high·p + ((Σ low·p) >> 4), at most 32640.
    const auto across = [&](const std::uint8_t* row, std::ptrdiff_t i) HWY_ATTR {
      const U8 pairs = hn::Load(kU8, row + i);
      return hn::Add(
          hn::SatWidenMulPairwiseAdd(kI16, pairs, hn::Load(kI8, high + i)),
          hn::ShiftRight<4>(hn::SatWidenMulPairwiseAdd(kI16, pairs, hn::Load(kI8, low + i))));
    };
    const auto pixels = [&](std::ptrdiff_t i) HWY_ATTR {
      const I16 sum = hn::Add(hn::MulHigh(across(upper, i), upper_weight),
                              hn::MulHigh(across(lower, i), lower_weight));
      return hn::ShiftRight<2>(hn::Add(sum, hn::Set(kI16, 2)));
    };
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
      hn::StoreU(hn::OrderedDemote2To(kU8, pixels(2 * x), pixels(2 * x + kBytes)), kU8, out + x);
    }
  }

  const Taps& y_;
  Lines<std::int8_t> digits_;
  Lines<std::uint8_t> pairs_;
  std::array<int, 2> held_{};
};

RowSourcePtr linear_stage(RowSourcePtr input, const ResizePlan& plan) {
  return std::make_unique<LinearStage>(std::move(input), plan);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_linear_stage(RowSourcePtr input, const ResizePlan& plan) {
  return FOVEAL_DISPATCH(linear_stage)(std::move(input), plan);
}

}  // namespace foveal::ops
#endif
