// The field of each detection's key points, as [points, 3]: x and y in the frame, and a score.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "results/attribute.h"
#include "results/drawing.h"

namespace foveal::fields::keypoints {
namespace {

struct Keypoint {
  float x;
  float y;
  float score;

  [[nodiscard]] bool is_visible() const { return score > 0.5F; }
  [[nodiscard]] bool can_be_drawn() const { return is_visible() && std::isfinite(x + y); }
};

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

std::span<Keypoint> points_of(const Tensor& value) {
  require(value.dtype() == DType::f32 && value.shape().size() == 2 && value.shape()[1] == 3,
          "a detection's keypoints must be f32 [points,3]");
  return {static_cast<Keypoint*>(value.view().data), static_cast<std::size_t>(value.shape()[0])};
}

class Keypoints final : public Attribute {
 public:
  [[nodiscard]] std::string_view name() const override { return "keypoints"; }

  [[nodiscard]] Tensor mapped(const Tensor& value, const PointMap& map) const override {
    Tensor moved(DType::f32, value.shape());
    std::ranges::transform(points_of(value), points_of(moved).begin(), [&](const Keypoint& point) {
      const auto [x, y] = map(point.x, point.y);
      return Keypoint{x, y, point.score};
    });
    return moved;
  }

  /// Each point is from the piece that is surest of it, of those whose tile holds it.
  [[nodiscard]] Tensor joined(std::span<const AttributePiece> pieces) const override {
    Tensor whole(DType::f32, pieces[0].value.shape());
    const std::span points = points_of(whole);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto trust = [i](const AttributePiece& piece) {
        const auto [x, y, score] = points_of(piece.value)[i];
        const Box& tile = piece.inside;
        return std::pair(x >= tile.x1 && x <= tile.x2 && y >= tile.y1 && y <= tile.y2, score);
      };
      points[i] = points_of(std::ranges::max_element(pieces, {}, trust)->value)[i];
    }
    return whole;
  }

  /// The worst point's. Its place counts as in COCO's OKS, if either sees the point, and the
  /// difference of its scores always counts.
  [[nodiscard]] double similarity(const Tensor& a, const Tensor& b, const Box& box) const override {
    // In the middle of COCO's constants, which go from 0.05 for an eye to 0.21 for a hip.
    constexpr double kFalloff = 0.1;
    const double area = std::max(1.F, (box.x2 - box.x1) * (box.y2 - box.y1));
    double worst = 1;
    for (std::size_t i = 0; i < points_of(a).size(); ++i) {
      const Keypoint one = points_of(a)[i];
      const Keypoint other = points_of(b)[i];
      worst = std::min<double>(worst, 1 - std::abs(one.score - other.score));
      if (one.is_visible() || other.is_visible()) {
        const double distance = std::hypot(one.x - other.x, one.y - other.y) / kFalloff;
        worst = std::min(worst, std::exp(-distance * distance / (2 * area)));
      }
    }
    return worst;
  }

  [[nodiscard]] std::string heading() const override { return "KEYPOINTS"; }
  [[nodiscard]] std::string cell(const Tensor& value) const override {
    const std::span points = points_of(value);
    return fmt::format("{} of {}", std::ranges::count_if(points, &Keypoint::is_visible),
                       points.size());
  }

  void draw_value(const Tensor& value, Color color, const Drawing& drawing) const override {
    const std::span points = points_of(value);
    const float width = drawing.style.line;
    const auto join = [&](const Keypoint& from, const Keypoint& to, float thickness, Color paint) {
      if (from.can_be_drawn() && to.can_be_drawn()) {
        drawing.canvas.line({from.x, from.y}, {to.x, to.y}, thickness, paint);
      }
    };
    if (points.size() == kCocoPoints) {
      for (const auto& [from, to] : kCocoLimbs) {
        join(points[from], points[to], width, color);
      }
    }
    for (const Keypoint& point : points) {
      join(point, point, 3 * width + 2, kInk);
      join(point, point, 3 * width, color);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override { return {}; }
};

}  // namespace

const Field& field() {
  static const Keypoints instance;
  return instance;
}

}  // namespace foveal::fields::keypoints
