// The field of each detection's track. It also shows a result's parts and counts.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/fail.h"
#include "results/drawing.h"
#include "results/field.h"
#include "results/parts.h"

namespace foveal::fields::tracks {
namespace {

void draw_stroke(const Drawing& drawing, Point from, Point to, Color color) {
  drawing.canvas.line(from, to, drawing.style.line + 2, kInk);
  drawing.canvas.line(from, to, drawing.style.line, color);
}

/// From the middle of a line, the way that counts as in.
void draw_arrow(const Drawing& drawing, Point from, Point to, Color color) {
  const float step =
      drawing.style.font.height() / std::max(std::hypot(to.x - from.x, to.y - from.y), 1.F);
  const auto at = [&, x = (to.x - from.x) * step, y = (to.y - from.y) * step](float along,
                                                                              float in) {
    return Point{(from.x + to.x) / 2 + along * x + in * y,
                 (from.y + to.y) / 2 + along * y - in * x};
  };
  for (const Point tail : {at(0, 0), at(0.7F, 1.3F), at(-0.7F, 1.3F)}) {
    draw_stroke(drawing, tail, at(0, 2), color);
  }
}

class Tracks final : public AddedField {
 public:
  [[nodiscard]] std::string_view name() const override { return "tracks"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    const Tensor ids(DType::i64, {std::ssize(result.detections)});
    std::ranges::transform(result.detections, static_cast<std::int64_t*>(ids.view().data),
                           &Detection::track);
    columns.push_back({.name = "tracks",
                       .list = "detections",
                       .key = "track",
                       .dtype = DType::i64,
                       .shape = {-1},
                       .is_sparse = true,
                       .numbers = ids});
  }

  void restore(const Column& column, Result& result) const override {
    require(column.numbers.dtype() == DType::i64 && column.numbers.shape().size() == 1,
            "'tracks' has the wrong type or shape");
    result.detections.resize(column.rows());
    const auto* ids = static_cast<const std::int64_t*>(column.numbers.view().data);
    for (Detection& detection : result.detections) {
      detection.track = *ids++;
    }
  }

  [[nodiscard]] std::string heading() const override { return "TRACK"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    const std::int64_t id = result.detections[row].track;
    return id > 0 ? fmt::format("{:5}", id) : "    -";
  }
  void add_notes(const Result& result, std::vector<Note>& notes) const override {
    add_part_notes(result.parts, notes);
  }

  void tint(const Result& result, Drawing& drawing) const override {
    for (int index = 1; const Count& count : result.counts) {
      const std::vector<Point>& points = count.outline;
      const Color color = color_of(index);
      for (std::size_t i = count.is_zone() ? 0 : 1; i < points.size(); ++i) {
        draw_stroke(drawing, points[(i + points.size() - 1) % points.size()], points[i], color);
      }
      if (points.size() == 2) {
        draw_arrow(drawing, points[0], points[1], color);
      }
      drawing.legend.push_back({index, count.name + " in", fmt::to_string(count.total.in)});
      drawing.legend.push_back({index++, count.name + " out", fmt::to_string(count.total.out)});
    }
  }
};

}  // namespace

const Field& field() {
  static const Tracks instance;
  return instance;
}

}  // namespace foveal::fields::tracks
