// The field of each detection's key points, as [points, 3]: x and y in the frame, and a score.

#include "results/fields/keypoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "ops/homography.h"
#include "results/attribute.h"
#include "results/detections.h"
#include "results/drawing.h"
#include "results/records.h"

namespace foveal {

std::span<const Keypoint> keypoints_of(const Detection& detection) {
  return detection.attributes.contains("keypoints")
             ? items_in<Keypoint>(detection, "keypoints", DType::f32)
             : std::span<const Keypoint>();
}

void set_keypoints(Detection& detection, std::vector<Keypoint> points, const Geometry& geometry) {
  const Homography to_frame = ops::adjugate(ops::frame_to_tensor(geometry));
  const Box region = box_of(geometry.region);
  for (Keypoint& point : points) {
    if (!std::isfinite(point.x + point.y)) {
      fail(ErrorCode::runtime_failed, "the model gave an infinite key point");
    }
    const auto [x, y] = ops::project(to_frame, point.x, point.y);
    point.x = static_cast<float>(std::clamp<double>(x, region.x1, region.x2));
    point.y = static_cast<float>(std::clamp<double>(y, region.y1, region.y2));
  }
  detection.attributes["keypoints"] = tensor_of<Keypoint>(points, DType::f32);
}

}  // namespace foveal

namespace foveal::fields::keypoints {
namespace {

/// The pairs of COCO's 17 points of a person that a drawing joins: head, trunk, arms and legs.
constexpr std::size_t kCocoPoints = 17;
constexpr auto kCocoLimbs = std::to_array<std::pair<int, int>>({{0, 1},
                                                                {0, 2},
                                                                {1, 3},
                                                                {2, 4},
                                                                {5, 6},
                                                                {5, 11},
                                                                {6, 12},
                                                                {11, 12},
                                                                {5, 7},
                                                                {7, 9},
                                                                {6, 8},
                                                                {8, 10},
                                                                {11, 13},
                                                                {13, 15},
                                                                {12, 14},
                                                                {14, 16}});

double visible_points(const Result& result, std::size_t row) {
  return std::ranges::count_if(keypoints_of(result.detections[row]), &Keypoint::is_visible);
}

class Keypoints final : public Attribute {
 public:
  Keypoints()
      : Attribute({{.name = "keypoints",
                    .key = "keypoints",
                    .decimals = kScoreDecimals,
                    .dtype = DType::f32,
                    .shape = {-1, 3}}}) {}

  [[nodiscard]] std::string_view name() const override { return "keypoints"; }

  void shift(Detection& detection, int x, int y) const override {
    std::vector<Keypoint> moved;
    for (const Keypoint& point : keypoints_of(detection)) {
      moved.push_back({point.x + x, point.y + y, point.score});
    }
    detection.attributes["keypoints"] = tensor_of<Keypoint>(moved, DType::f32);
  }

  /// Each point is from the piece that is surest of it, of those whose tile holds it.
  void join(std::span<const AttributePiece> pieces, Detection& object) const override {
    std::vector<Keypoint> points(keypoints_of(object).size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto trust = [i](const AttributePiece& piece) {
        const auto [x, y, score] = keypoints_of(piece.detection)[i];
        const Box& tile = piece.inside;
        return std::pair(x >= tile.x1 && x <= tile.x2 && y >= tile.y1 && y <= tile.y2, score);
      };
      points[i] = keypoints_of(std::ranges::max_element(pieces, {}, trust)->detection)[i];
    }
    object.attributes["keypoints"] = tensor_of<Keypoint>(points, DType::f32);
  }

  /// The worst point's. Its place counts as in COCO's OKS, if either sees the point, and the
  /// difference of its scores always counts.
  [[nodiscard]] double similarity(const Detection& a, const Detection& b) const override {
    if (keypoints_of(a).size() != keypoints_of(b).size()) {
      return 0;
    }
    const Box& box = a.box;
    // In the middle of COCO's constants, which go from 0.05 for an eye to 0.21 for a hip.
    constexpr double kFalloff = 0.1;
    const double area = std::max(1.F, (box.x2 - box.x1) * (box.y2 - box.y1));
    double worst = 1;
    for (std::size_t i = 0; i < keypoints_of(a).size(); ++i) {
      const Keypoint one = keypoints_of(a)[i];
      const Keypoint other = keypoints_of(b)[i];
      worst = std::min<double>(worst, 1 - std::abs(one.score - other.score));
      if (one.is_visible() || other.is_visible()) {
        const double distance = std::hypot(one.x - other.x, one.y - other.y) / kFalloff;
        worst = std::min(worst, std::exp(-distance * distance / (2 * area)));
      }
    }
    return worst;
  }

  [[nodiscard]] std::string heading() const override { return "KEYPOINTS"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    return fmt::format("{} of {}", visible_points(result, row),
                       keypoints_of(result.detections[row]).size());
  }

  void draw_one(const Detection& detection, const Drawing& drawing) const override {
    const std::span points = keypoints_of(detection);
    const Color color = color_of(detection.class_id);
    const float width = drawing.style.line;
    const auto connect = [&](const Keypoint& from, const Keypoint& to, float thickness,
                             Color paint) {
      if (from.is_visible() && to.is_visible() && std::isfinite(from.x + from.y + to.x + to.y)) {
        drawing.canvas.line({from.x, from.y}, {to.x, to.y}, thickness, paint);
      }
    };
    if (points.size() == kCocoPoints) {
      for (const auto& [from, to] : kCocoLimbs) {
        connect(points[from], points[to], width, color);
      }
    }
    for (const Keypoint& point : points) {
      connect(point, point, 3 * width + 2, kInk);
      connect(point, point, 3 * width, color);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    static constexpr std::array kMeasures{
        Measure{"min_keypoints", Measure::Use::filter,
                "Count only objects with this many key points that score above 0.5.",
                visible_points, 10'000}};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const Keypoints instance;
  return instance;
}

}  // namespace foveal::fields::keypoints
