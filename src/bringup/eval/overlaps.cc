#include "bringup/eval/overlaps.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <iterator>
#include <ranges>
#include "bringup/eval/coco_masks.h"
#include "results/fields/corners.h"
#include "results/fields/instance_masks.h"

namespace foveal::eval {
namespace {

Bounds bounds_of(const Box& box) {
  return {box.x1, box.y1, double{box.x2} - box.x1, double{box.y2} - box.y1};
}

double box_overlap(const Bounds& box, const Object& object) {
  const Bounds& other = object.bounds;
  const double width =
      std::min(box.x + box.width, other.x + other.width) - std::max(box.x, other.x);
  const double height =
      std::min(box.y + box.height, other.y + other.height) - std::max(box.y, other.y);
  if (width <= 0 || height <= 0) {
    return 0;
  }
  const double common = width * height;
  const double own = box.width * box.height;
  return common / (object.is_crowd ? own : own + other.width * other.height - common);
}

double mask_overlap(ops::RegionView mask, const Object& object) {
  const ops::RegionView other = object.pixels ? ops::RegionView(*object.pixels) : ops::RegionView();
  const std::int64_t common = ops::pixels_in_both(mask, other);
  if (common == 0) {
    return 0;
  }
  const std::int64_t own = ops::pixels_in(mask);
  return static_cast<double>(common) /
         (object.is_crowd ? own : own + ops::pixels_in(other) - common);
}

/// COCO's for a person's 17 points. For any other number, the one that Ultralytics takes.
double sigma_of(std::size_t point, std::size_t points) {
  constexpr std::array kPerson{0.026, 0.025, 0.025, 0.035, 0.035, 0.079, 0.079, 0.072, 0.072,
                               0.062, 0.062, 0.107, 0.107, 0.087, 0.087, 0.089, 0.089};
  return points == kPerson.size() ? kPerson[point] : 1.0 / points;
}

bool has_labelled_point(const Object& object) {
  return std::ranges::any_of(object.keypoints,
                             [](const Keypoint& point) { return point.score > 0; });
}

/// Where no point is labelled, any place within a box's size of the box is right.
double keypoint_similarity(std::span<const Keypoint> points, const Object& object) {
  const auto [x, y, width, height] = object.bounds;
  const bool is_labelled = has_labelled_point(object);
  double sum = 0;
  int count = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (is_labelled && object.keypoints[i].score <= 0) {
      continue;
    }
    const ops::Vertex found{points[i].x, points[i].y};
    const ops::Vertex wanted = is_labelled
                                   ? ops::Vertex{object.keypoints[i].x, object.keypoints[i].y}
                                   : ops::Vertex{std::clamp(found.x, x - width, x + 2 * width),
                                                 std::clamp(found.y, y - height, y + 2 * height)};
    const double spread =
        2 * std::pow(2 * sigma_of(i, points.size()), 2) * (object.area + DBL_EPSILON);
    sum += std::exp(-dot(found - wanted, found - wanted) / spread);
    ++count;
  }
  return sum / count;
}

void scale_to(Size image, Object& object) {
  Bounds& box = object.bounds;
  box = {box.x * image.width, box.y * image.height, box.width * image.width,
         box.height * image.height};
  for (ops::Vertex& vertex : std::views::join(object.polygons)) {
    vertex = {vertex.x * image.width, vertex.y * image.height};
  }
  for (Keypoint& point : object.keypoints) {
    point = {point.x * image.width, point.y * image.height, point.score};
  }
  object.area = NAN;
}

ops::Polygon all_vertices(const Object& object) {
  ops::Polygon vertices;
  std::ranges::copy(std::views::join(object.polygons), std::back_inserter(vertices));
  for (const auto& [y, begin, end] : object.pixels.value_or(ops::Region())) {
    for (const double x : {begin, end}) {
      vertices.insert(vertices.end(), {{x, y + 0.0}, {x, y + 1.0}});
    }
  }
  return vertices;
}

}  // namespace

Object prepared(Object object, Basis basis, Size image, bool is_in_fractions) {
  // The share of its box that a person covers in COCO, which Ultralytics takes for any object.
  constexpr double kPosedShare = 0.53;
  if (is_in_fractions) {
    scale_to(image, object);
  }
  double area = object.bounds.width * object.bounds.height;
  if (basis == Basis::masks || basis == Basis::pixels) {
    object.pixels =
        object.pixels ? std::move(object.pixels) : fill_polygons(object.polygons, image);
    area = static_cast<double>(ops::pixels_in(*object.pixels));
  } else if (basis == Basis::corners) {
    const ops::Polygon vertices = all_vertices(object);
    object.polygons = {vertices.size() <= 4 ? vertices : ops::least_rectangle(vertices)};
    area = ops::area_inside(object.polygons.front());
  } else if (basis == Basis::keypoints) {
    object.is_optional |= !has_labelled_point(object);
    area *= kPosedShare;
  }
  object.area = std::isnan(object.area) && image != Size{} ? area : object.area;
  return object;
}

double overlap_of(const Detection& found, const Object& object, Basis basis) {
  switch (basis) {
    case Basis::masks: return mask_overlap(runs_of(found), object);
    case Basis::keypoints: return keypoint_similarity(keypoints_of(found), object);
    case Basis::corners: return ops::convex_iou(corners_of(found), object.polygons.front());
    default: return box_overlap(bounds_of(found.box), object);
  }
}

double area_of(const Detection& found, Basis basis) {
  if (basis == Basis::masks) {
    return static_cast<double>(ops::pixels_in(runs_of(found)));
  }
  if (basis == Basis::corners) {
    return ops::area_inside(corners_of(found));
  }
  ops::Polygon points;
  for (const Keypoint& point :
       basis == Basis::keypoints ? keypoints_of(found) : std::span<const Keypoint>()) {
    points.push_back({point.x, point.y});
  }
  const Bounds box = points.empty() ? bounds_of(found.box) : bounds_around({points});
  return box.width * box.height;
}

}  // namespace foveal::eval
