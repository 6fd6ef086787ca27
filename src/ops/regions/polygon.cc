#include "ops/regions/polygon.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace foveal::ops {
namespace {

/// The part of a convex polygon on the inner side of a clockwise edge.
Polygon clipped_to(const Polygon& polygon, Vertex from, Vertex to) {
  Polygon kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Vertex here = polygon[i];
    const Vertex next = polygon[(i + 1) % polygon.size()];
    const double depth = cross(to - from, here - from);
    const double next_depth = cross(to - from, next - from);
    if (depth >= 0) {
      kept.push_back(here);
    }
    if ((depth < 0) != (next_depth < 0)) {
      kept.push_back(here + depth / (depth - next_depth) * (next - here));
    }
  }
  return kept;
}

/// The rectangle around the points that has sides along a unit vector.
Polygon rectangle_along(Vertex along, const Polygon& points) {
  const Vertex across{-along.y, along.x};
  const auto extent = [&](Vertex axis) {
    return std::ranges::minmax(points |
                               std::views::transform([=](Vertex one) { return dot(one, axis); }));
  };
  const auto [back, front] = extent(along);
  const auto [left, right] = extent(across);
  Polygon corners{front * along + right * across, front * along + left * across,
                  back * along + left * across, back * along + right * across};
  if (front - back < right - left) {
    std::ranges::rotate(corners, corners.end() - 1);
  }
  return corners;
}

}  // namespace

double area_inside(const Polygon& polygon) {
  double twice = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i) {
    twice += cross(polygon[i - 1] - polygon[0], polygon[i] - polygon[0]);
  }
  return std::abs(twice) / 2;
}

Polygon convex_hull(Polygon points) {
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  if (points.size() < 3) {
    return points;
  }
  Polygon hull;
  for (int half = 0; half < 2; ++half) {
    const std::size_t start = hull.size();
    for (const Vertex& point : points) {
      while (hull.size() >= start + 2 &&
             cross(hull.back() - hull.end()[-2], point - hull.back()) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull;
}

Polygon convex_intersection(const Polygon& a, const Polygon& b) {
  Polygon common = convex_hull(a);
  const Polygon edges = convex_hull(b);
  for (std::size_t i = 0; i < edges.size(); ++i) {
    common = clipped_to(common, edges[i], edges[(i + 1) % edges.size()]);
  }
  return common;
}

double convex_iou(const Polygon& a, const Polygon& b) {
  const Polygon first = convex_hull(a);
  const Polygon second = convex_hull(b);
  if (first.size() < 3 || second.size() < 3) {
    return first == second ? 1 : 0;
  }
  const double shared = area_inside(convex_intersection(first, second));
  return shared / (area_inside(first) + area_inside(second) - shared);
}

Polygon least_rectangle(const Polygon& points) {
  const Polygon hull = convex_hull(points);
  Polygon least = rectangle_along({1, 0}, hull);
  for (std::size_t i = 0; i < hull.size() && hull.size() > 1; ++i) {
    const Vertex edge = hull[(i + 1) % hull.size()] - hull[i];
    Polygon rectangle = rectangle_along(1 / std::hypot(edge.x, edge.y) * edge, hull);
    if (area_inside(rectangle) < area_inside(least)) {
      least = std::move(rectangle);
    }
  }
  return least;
}

}  // namespace foveal::ops
