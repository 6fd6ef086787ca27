#include "ops/cpu/rows.h"

#include <numeric>

#include "ops/cpu/stages.h"

namespace foveal::ops {
namespace {

class PickStage final : public RowStage {
 public:
  PickStage(RowSourcePtr source, const Taps& y) : RowStage(std::move(source)), y_(y) {}

  void read(int y, const Planes& out) override {
    input().expect(y_.index(std::min(y + 1, y_.outputs() - 1), 0));
    input().read(y_.index(y, 0), out);
  }

 private:
  const Taps& y_;
};

std::vector<int> every_tap(const Taps& x) {
  std::vector<int> columns;
  for (int output = 0; output < x.outputs(); ++output) {
    for (int tap = 0; tap < x.count; ++tap) {
      columns.push_back(x.index(output, tap));
    }
  }
  return columns;
}

std::vector<int> whole_span(const Taps& x) {
  std::vector<int> columns(x.highest_index() - x.lowest_index() + 1);
  std::iota(columns.begin(), columns.end(), x.lowest_index());
  return columns;
}

std::array<int, 3> sample_order(PixelFormat from, PixelFormat to) {
  return starts_with_blue(from) != starts_with_blue(to) ? std::array{2, 1, 0} : std::array{0, 1, 2};
}

/// Reads these columns of a frame's rows, in this order.
RowSourcePtr make_reader(const ImageSpec& frame, const ColorPlan& color,
                         std::span<const int> columns) {
  if (frame.format == PixelFormat::gray) {
    return make_packed_reader(frame, std::array{0}, columns);
  }
  RowSourcePtr reader = make_packed_reader(frame, sample_order(frame.format, color.to), columns);
  if (color.to == PixelFormat::gray) {
    return make_gray_stage(std::move(reader), color.gray);
  }
  return reader;
}

/// Where outputs share source rows, it is cheaper to collect each row once and keep it.
bool shares_few_rows(const Taps& y) {
  return 2 * (y.highest_index() - y.lowest_index()) > 3 * y.outputs();
}

}  // namespace

RowSourcePtr make_resizer(const ImageSpec& frame, const ColorPlan& color, const ResizePlan& plan) {
  const auto open = [&](std::span<const int> columns) {
    return make_reader(frame, color, columns);
  };
  switch (plan.arithmetic) {
    case Arithmetic::pick: return std::make_unique<PickStage>(open(every_tap(plan.x)), plan.y);
    case Arithmetic::linear:
      if (frame.format <= PixelFormat::bgra && color.to != PixelFormat::gray &&
          shares_few_rows(plan.y)) {
        return make_packed_linear(frame, sample_order(frame.format, color.to), every_tap(plan.x),
                                  plan);
      }
      return make_linear_stage(open(every_tap(plan.x)), plan);
    case Arithmetic::area:
    case Arithmetic::box_mean: return make_area_stage(open(whole_span(plan.x)), plan);
    case Arithmetic::pillow: break;
  }
  RowSourcePtr reader = open(whole_span(plan.x));
  if (plan.y_first) {
    return make_pillow_x_stage(make_pillow_y_stage(std::move(reader), plan.y), plan.x,
                               plan.y.outputs() - 1);
  }
  return make_pillow_y_stage(make_pillow_x_stage(std::move(reader), plan.x, plan.y.highest_index()),
                             plan.y);
}

}  // namespace foveal::ops
