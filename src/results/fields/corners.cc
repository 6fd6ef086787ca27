// The field of each detection's oriented box: its angle and its four corners.

#include "results/fields/corners.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/formats.h"
#include "results/attribute.h"
#include "results/drawing.h"
#include "results/records.h"

namespace foveal {

ops::Polygon corners_of(const Detection& detection) {
  ops::Polygon corners;
  if (detection.attributes.contains("corners")) {
    for (const auto& [x, y] : items_in<Point>(detection, "corners", DType::f32)) {
      corners.push_back({x, y});
    }
    require(corners.size() == 4 && std::isfinite(ops::area_inside(corners)),
            "a detection's corners must be four points");
  }
  return corners;
}

void set_corners(Detection& detection, const ops::Polygon& corners) {
  std::vector<Point> points;
  for (const auto& [x, y] : corners) {
    points.push_back({static_cast<float>(x), static_cast<float>(y)});
  }
  const ops::Vertex side = corners.front() - corners.back();
  auto angle = static_cast<float>(std::atan2(side.y, side.x));
  detection.attributes["angle"] = Tensor::copy_of(TensorView::dense(&angle, DType::f32, {}));
  detection.attributes["corners"] = tensor_of<Point>(points, DType::f32);
}

}  // namespace foveal

namespace foveal::fields::corners {
namespace {

constexpr double kDegreesInRadian = 180 / std::numbers::pi;

Point point_at(ops::Vertex corner) {
  return {static_cast<float>(corner.x), static_cast<float>(corner.y)};
}

ops::Vertex long_side(const Detection& detection) {
  const ops::Polygon corners = corners_of(detection);
  return std::ranges::max(corners[0] - corners[3], corners[0] - corners[1], {},
                          [](ops::Vertex side) { return dot(side, side); });
}

double length(const Result& result, std::size_t row) {
  const auto [x, y] = long_side(result.detections[row]);
  return std::hypot(x, y);
}

double tilt(const Result& result, std::size_t row) {
  const auto [x, y] = long_side(result.detections[row]);
  return kDegreesInRadian * std::atan2(std::abs(y), std::abs(x));
}

class Corners final : public Attribute {
 public:
  Corners()
      : Attribute(
            {{.name = "angle", .key = "angle", .decimals = kScoreDecimals, .dtype = DType::f32},
             {.name = "corners",
              .key = "corners",
              .decimals = kPixelDecimals,
              .dtype = DType::f32,
              .shape = {4, 2}}}) {}

  [[nodiscard]] std::string_view name() const override { return "corners"; }

  void shift(Detection& detection, int x, int y) const override {
    ops::Polygon corners = corners_of(detection);
    for (ops::Vertex& corner : corners) {
      corner = {corner.x + x, corner.y + y};
    }
    set_corners(detection, corners);
  }

  void join(std::span<const AttributePiece> pieces, Detection& object) const override {
    ops::Polygon all;
    for (const AttributePiece& piece : pieces) {
      std::ranges::copy(corners_of(piece.detection), std::back_inserter(all));
    }
    if (pieces.size() > 1) {
      set_corners(object, ops::least_rectangle(all));
    }
  }

  [[nodiscard]] double similarity(const Detection& a, const Detection& b) const override {
    return ops::convex_iou(corners_of(a), corners_of(b));
  }

  [[nodiscard]] double similarity_within(const Detection& a, const Detection& b,
                                         const Box& area) const override {
    const ops::Polygon edges{
        {area.x1, area.y1}, {area.x2, area.y1}, {area.x2, area.y2}, {area.x1, area.y2}};
    return ops::convex_iou(ops::convex_intersection(corners_of(a), edges),
                           ops::convex_intersection(corners_of(b), edges));
  }

  [[nodiscard]] std::string heading() const override { return "DEGREES  LENGTH"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    const float angle = items_in<float>(result.detections[row], "angle", DType::f32).front();
    return fmt::format("{:7.1f} {:7.1f}", kDegreesInRadian * angle, length(result, row));
  }

  void draw_one(const Detection& detection, const Drawing& drawing) const override {
    const ops::Polygon corners = corners_of(detection);
    const float line = drawing.style.line;
    for (const auto& [width, color] :
         {std::pair(line + 2, kInk), std::pair(line, color_of(detection.class_id))}) {
      for (std::size_t i = 0; i < 4; ++i) {
        drawing.canvas.line(point_at(corners[i]), point_at(corners[(i + 1) % 4]), width, color);
      }
    }
  }

  [[nodiscard]] std::optional<Point> label_anchor(const Detection& detection) const override {
    return point_at(std::ranges::min(corners_of(detection), {}, &ops::Vertex::y));
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    static constexpr std::array kMeasures{
        Measure{"min_length", Measure::Use::filter, kLengthHelp, length, 2 * kMaxSide},
        Measure{
            "min_tilt", Measure::Use::filter,
            "Count only oriented boxes whose long side is this many degrees off the horizontal.",
            tilt, 90}};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const Corners instance;
  return instance;
}

}  // namespace foveal::fields::corners
