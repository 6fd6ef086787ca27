// OpenCV's linear resize. Each output's two columns are collected side by side, so both axes are
// blended in one pass, in 16-bit lanes.

#include <algorithm>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/linear.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

HWY_INLINE I16 quarter(I16 sum) { return hn::ShiftRight<2>(hn::Add(sum, hn::Set(kI16, 2))); }

/// Blends the pairs of two rows into one output row.
struct Blend {
  /// The outputs whose pairs start at byte `i`.
  HWY_INLINE I16 operator()(std::ptrdiff_t i, U8 upper, U8 lower) const {
    // With a = 16·high + low, (Σ a·p) >> 4 is Σ high·p + ((Σ low·p) >> 4), at most 32640.
    const auto across = [&](U8 pairs) HWY_ATTR {
      return hn::Add(
          hn::SatWidenMulPairwiseAdd(kI16, pairs, hn::Load(kI8, high + i)),
          hn::ShiftRight<4>(hn::SatWidenMulPairwiseAdd(kI16, pairs, hn::Load(kI8, low + i))));
    };
    return quarter(hn::Add(hn::MulHigh(across(upper), upper_weight),
                           hn::MulHigh(across(lower), lower_weight)));
  }

  const std::int8_t* high;
  const std::int8_t* low;
  I16 upper_weight;
  I16 lower_weight;
};

/// The same where every weight is a half, as from 1280 to 640.
struct Mean {
  HWY_INLINE I16 operator()(std::ptrdiff_t /*i*/, U8 upper, U8 lower) const {
    const I8 one = hn::Set(kI8, 1);
    return quarter(hn::Add(hn::SatWidenMulPairwiseAdd(kI16, upper, one),
                           hn::SatWidenMulPairwiseAdd(kI16, lower, one)));
  }
};

class Weights {
 public:
  explicit Weights(const ResizePlan& plan)
      : y_(plan.y),
        digits_(2, 2 * round_up(plan.x.outputs(), kChunk)),
        halves_(all_halves(plan.x) && all_halves(plan.y)) {
    for (std::size_t i = 0; i < plan.x.fixed.size(); ++i) {
      const int high = std::min(plan.x.fixed[i] >> 4, 127);
      digits_[0][i] = static_cast<std::int8_t>(high);
      digits_[1][i] = static_cast<std::int8_t>(plan.x.fixed[i] - 16 * high);
    }
  }

  /// The upper or the lower source row of output `y`, or of the last output.
  [[nodiscard]] int row(int y, int tap) const {
    return y_.index(std::min(y, y_.outputs() - 1), tap);
  }

  /// Calls `use` with the Blend or the Mean for output row `y`.
  template <class Use>
  HWY_INLINE void with_blend(int y, const Use& use) const {
    if (halves_) {
      return use(Mean());
    }
    const auto weight = [&](int tap) HWY_ATTR {
      return hn::Set(kI16, static_cast<std::int16_t>(y_.fixed[y_.at(y, tap)]));
    };
    use(Blend{digits_[0], digits_[1], weight(0), weight(1)});
  }

 private:
  static bool all_halves(const Taps& taps) {
    return std::ranges::all_of(taps.weights, [](float weight) { return weight == 0.5F; });
  }

  const Taps& y_;
  Lines<std::int8_t> digits_;
  bool halves_;
};

class LinearStage final : public RowStage {
 public:
  LinearStage(RowSourcePtr source, const ResizePlan& plan)
      : RowStage(std::move(source), plan.x.outputs()),
        weights_(plan),
        pairs_(2 * planes(), 2 * round_up(width(), kChunk)) {}

  void read(int y, const Planes& out) override {
    const int below = weights_.row(y, 1);
    const int upper = fetch(weights_.row(y, 0), held_[0] == below ? 1 : 0, below);
    const int lower = fetch(below, 1 - upper, weights_.row(y + 1, 0));
    weights_.with_blend(y, [&](const auto blend) HWY_ATTR {
      for (int plane = 0; plane < planes(); ++plane) {
        const std::uint8_t* a = pairs_[upper * planes() + plane];
        const std::uint8_t* b = pairs_[lower * planes() + plane];
        std::uint8_t* const to = out[plane];
        const auto pixels = [&](std::ptrdiff_t i) HWY_ATTR {
          return blend(i, hn::Load(kU8, a + i), hn::Load(kU8, b + i));
        };
        for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
          hn::StoreU(hn::OrderedDemote2To(kU8, pixels(2 * x), pixels(2 * x + kBytes)), kU8, to + x);
        }
      }
    });
  }

 private:
  void forget() override { held_ = {-1, -1}; }

  /// The slot that holds a source row, which is read into `spare` if none does.
  int fetch(int row, int spare, int next_row) {
    if (held_[1 - spare] == row) {
      return 1 - spare;
    }
    if (held_[spare] != row) {
      input().expect(next_row);
      input().read(row, planes_of(pairs_, spare * planes(), planes()));
      held_[spare] = row;
    }
    return spare;
  }

  Weights weights_;
  Lines<std::uint8_t> pairs_;
  std::array<int, 2> held_{};
};

/// Both rows share each load from the tables, and the pairs never leave the registers.
class PackedLinear final : public FrameReader {
 public:
  PackedLinear(const PixelPlan& plan, std::span<const int> order, std::span<const int> columns)
      : FrameReader(plan.resize.x.outputs(), 3),
        orientation_(plan.orientation),
        gather_(columns, plan.frame, order),
        weights_(plan.resize) {}

  void read(int y, const Planes& out) override {
    const auto row = [&](int output, int tap) {
      return frame().row(orientation_.frame_y(weights_.row(output, tap)));
    };
    const SourceRows<2> rows{{row(y, 0), row(y, 1)}, {row(y + 1, 0), row(y + 1, 1)}};
    weights_.with_blend(y, [&](const auto blend) HWY_ATTR {
      gather_.for_each(rows, [blend, out](std::ptrdiff_t i, const auto& pairs) HWY_ATTR {
        const auto pixels = [&](int plane)
                                HWY_ATTR { return blend(i, pairs[0][plane], pairs[1][plane]); };
        const hn::Half<decltype(kU8)> half;
        const U8 first_two = hn::OrderedDemote2To(kU8, pixels(0), pixels(1));
        const auto third = hn::DemoteTo(half, pixels(2));
        hn::StoreU(hn::LowerHalf(half, first_two), half, out[0] + i / 2);
        hn::StoreU(hn::UpperHalf(half, first_two), half, out[1] + i / 2);
        hn::StoreU(third, half, out[2] + i / 2);
      });
    });
  }

 private:
  Orientation orientation_;
  PixelGather<3> gather_;
  Weights weights_;
};

RowSourcePtr linear_stage(RowSourcePtr input, const ResizePlan& plan) {
  return std::make_unique<LinearStage>(std::move(input), plan);
}

RowSourcePtr packed_linear(const PixelPlan& plan, std::span<const int> order,
                           std::span<const int> columns) {
  return std::make_unique<PackedLinear>(plan, order, columns);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_linear_stage(RowSourcePtr input, const ResizePlan& plan) {
  return FOVEAL_DISPATCH(linear_stage)(std::move(input), plan);
}

RowSourcePtr make_packed_linear(const PixelPlan& plan, std::span<const int> order,
                                std::span<const int> columns) {
  return FOVEAL_DISPATCH(packed_linear)(plan, order, columns);
}

}  // namespace foveal::ops
#endif
