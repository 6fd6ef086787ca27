// Ultralytics' oriented boxes: a detector whose rows end in an angle.

#include "tasks/task.h"

#include <cmath>
#include <numbers>
#include <span>
#include <vector>
#include "core/fail.h"
#include "ops/homography.h"
#include "results/detections.h"
#include "results/fields/corners.h"
#include "tasks/activation.h"
#include "tasks/detection/yolo_head.h"
#include "tasks/oriented/suppression.h"
#include "tasks/outputs.h"

namespace foveal::tasks::oriented {
namespace {

using ops::Vertex;

Vertex centre_of(const Box& box) { return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2}; }

Vertex turned(Vertex offset, double angle) {
  return offset.x * Vertex{std::cos(angle), std::sin(angle)} +
         offset.y * Vertex{-std::sin(angle), std::cos(angle)};
}

/// In the frame. Where the two axes' gains differ only by a letterbox's rounding, the box is turned
/// after that scaling, and so stays a rectangle.
ops::Polygon corners_in_frame(const Box& box, float angle, const Geometry& geometry) {
  constexpr double kMostRounding = 0.02;
  const double ratio = geometry.scale_x / geometry.scale_y;
  const double stretch = std::abs(ratio - 1) < kMostRounding ? ratio : 1;
  const Homography to_frame = ops::adjugate(ops::frame_to_tensor(geometry));
  const Vertex centre = centre_of(box);
  const double x = (box.x2 - centre.x) / stretch;
  const double y = box.y2 - centre.y;
  ops::Polygon corners{{x, y}, {x, -y}, {-x, -y}, {-x, y}};
  for (Vertex& corner : corners) {
    const Vertex offset = turned(corner, angle);
    const auto [u, v] = ops::project(to_frame, centre.x + stretch * offset.x, centre.y + offset.y);
    corner = {u, v};
  }
  return corners;
}

class AngleReader final : public Extras {
 public:
  explicit AngleReader(const DecodeContext& /*context*/) {}

  /// The distances are along the box's own sides, so its centre turns about the cell's.
  void decode_cell(const HeadCell& cell, std::span<float> values, Box& box) const override {
    float& angle = values.front();
    if (cell.has_bins) {
      const float share = cell.is_activated ? angle : activated(Activation::sigmoid, angle);
      angle = (share - 0.25F) * std::numbers::pi_v<float>;
    }
    const Vertex offset = centre_of(box) - cell.stride * Vertex{cell.column + 0.5, cell.row + 0.5};
    const Vertex move = turned(offset, angle) - offset;
    const auto x = static_cast<float>(move.x);
    const auto y = static_cast<float>(move.y);
    box = {box.x1 + x, box.y1 + y, box.x2 + x, box.y2 + y};
  }

  [[nodiscard]] std::vector<int> suppress(const Candidates& all, float iou,
                                          int most) const override {
    return suppress_oriented(all, iou, most);
  }

  void describe(const KeptBox& kept, Detection& detection) override {
    if (!std::isfinite(kept.values.front())) {
      fail(ErrorCode::runtime_failed, "the model gave an infinite angle");
    }
    const ops::Polygon corners = corners_in_frame(kept.box, kept.values.front(), kept.geometry);
    set_corners(detection, corners);
    detection.box = clipped(box_around(corners), kept.geometry.region);
  }
};

MakeDecoder settle(Settler& settler) {
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  MakeDecoder decoder = settle_yolo(settler, {"obb", extras_of<AngleReader>(1), BoxOrder::cxcywh});
  settler.declare_field("corners");
  return decoder;
}

}  // namespace

Task task() { return {.name = "oriented", .settle = settle, .ultralytics_task = "obb"}; }

}  // namespace foveal::tasks::oriented
