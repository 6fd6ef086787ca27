#include "ops/cpu/rows.h"

#include <numeric>

#include "core/formats.h"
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

AlignedVector<int> every_tap(const Taps& x) {
  AlignedVector<int> columns;
  columns.reserve(x.at(x.outputs(), 0));
  for (int output = 0; output < x.outputs(); ++output) {
    for (int tap = 0; tap < x.count; ++tap) {
      columns.push_back(x.index(output, tap));
    }
  }
  return columns;
}

AlignedVector<int> whole_span(const Taps& x) {
  AlignedVector<int> columns(x.highest_index() - x.lowest_index() + 1);
  std::iota(columns.begin(), columns.end(), x.lowest_index());
  return columns;
}

/// Counts rows from the top of a region, or from its bottom.
class RegionStage final : public RowStage {
 public:
  RegionStage(RowSourcePtr reader, const Orientation& orientation)
      : RowStage(std::move(reader)), orientation_(orientation) {}

  void expect(int y) override { expected_ = y; }

  void read(int y, const Planes& out) override {
    input().expect(orientation_.frame_y(std::exchange(expected_, {}).value_or(y + 1)));
    input().read(orientation_.frame_y(y), out);
  }

 private:
  Orientation orientation_;
  std::optional<int> expected_;
};

AlignedVector<int> sample_order(PixelFormat from, PixelFormat to) {
  if (from == PixelFormat::gray) {
    return {0};
  }
  AlignedVector<int> order{0, 1, 2, 3};
  order.resize(std::clamp(channel_count(to), 3, channel_count(from)));
  if (starts_with_blue(from) != starts_with_blue(to)) {
    std::swap(order[0], order[2]);
  }
  return order;
}

AlignedVector<int> in_frame(const Orientation& orientation, AlignedVector<int> columns) {
  for (int& column : columns) {
    column = orientation.frame_x(column);
  }
  return columns;
}

RowSourcePtr read_upright(const PixelPlan& plan, const AlignedVector<int>& columns) {
  if (plan.orientation.transposed) {
    return make_turned_reader(plan, columns);
  }
  return std::make_unique<RegionStage>(
      make_reader(plan.frame, plan.color, in_frame(plan.orientation, columns)), plan.orientation);
}

bool suits_packed_linear(const PixelPlan& plan) {
  const Taps& y = plan.resize.y;
  // Where outputs share source rows, it is cheaper to collect each row once and keep it.
  const bool shares_few_rows = 2 * (y.highest_index() - y.lowest_index()) > 3 * y.outputs();
  return shares_few_rows && !plan.orientation.transposed && channel_count(plan.frame.format) >= 3 &&
         channel_count(plan.color.to) == 3;
}

}  // namespace

RowSourcePtr make_reader(const ImageSpec& frame, const ColorPlan& color,
                         std::span<const int> columns) {
  RowSourcePtr reader;
  if (is_yuv(frame.format)) {
    reader = make_yuv_reader(frame, color, columns);
  } else if (is_bayer(frame.format) || frame.dtype == DType::u16) {
    reader = make_sensor_reader(frame, color, columns);
  } else {
    reader = make_packed_reader(frame, sample_order(frame.format, color.to), columns);
  }
  if (color.to == PixelFormat::gray && reader->planes() == 3) {
    return make_gray_stage(std::move(reader), color.gray);
  }
  return reader;
}

RowSourcePtr make_span_reader(const PixelPlan& plan) {
  return read_upright(plan, whole_span(plan.resize.x));
}

RowSourcePtr make_resizer(const PixelPlan& pixels) {
  const ResizePlan& plan = pixels.resize;
  switch (plan.arithmetic) {
    case Arithmetic::pick:
      return std::make_unique<PickStage>(read_upright(pixels, every_tap(plan.x)), plan.y);
    case Arithmetic::linear:
      if (suits_packed_linear(pixels)) {
        return make_packed_linear(pixels, sample_order(pixels.frame.format, pixels.color.to),
                                  in_frame(pixels.orientation, every_tap(plan.x)));
      }
      return make_linear_stage(read_upright(pixels, every_tap(plan.x)), plan);
    case Arithmetic::area:
    case Arithmetic::box_mean: return make_area_stage(make_span_reader(pixels), plan);
    case Arithmetic::pillow: break;
  }
  RowSourcePtr reader = make_span_reader(pixels);
  if (plan.y_first) {
    return make_pillow_x_stage(make_pillow_y_stage(std::move(reader), plan.y), plan.x,
                               plan.y.outputs() - 1);
  }
  return make_pillow_y_stage(make_pillow_x_stage(std::move(reader), plan.x, plan.y.highest_index()),
                             plan.y);
}

}  // namespace foveal::ops
