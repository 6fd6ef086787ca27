#pragma once

#include <compare>
#include <vector>

namespace foveal::ops {

struct Vertex {
  double x = 0;
  double y = 0;

  auto operator<=>(const Vertex&) const = default;
};

inline Vertex operator+(Vertex a, Vertex b) { return {a.x + b.x, a.y + b.y}; }
inline Vertex operator-(Vertex a, Vertex b) { return {a.x - b.x, a.y - b.y}; }
inline Vertex operator*(double factor, Vertex a) { return {factor * a.x, factor * a.y}; }
inline double dot(Vertex a, Vertex b) { return a.x * b.x + a.y * b.y; }
inline double cross(Vertex a, Vertex b) { return a.x * b.y - a.y * b.x; }

using Polygon = std::vector<Vertex>;

double area_inside(const Polygon& polygon);

/// Clockwise in an image.
Polygon convex_hull(Polygon points);

/// What their convex hulls share.
Polygon convex_intersection(const Polygon& a, const Polygon& b);

/// The intersection over union of their convex hulls.
double convex_iou(const Polygon& a, const Polygon& b);

/// The four corners of the least rectangle around one or more points. Its length runs from the last
/// corner to the first.
Polygon least_rectangle(const Polygon& points);

}  // namespace foveal::ops
