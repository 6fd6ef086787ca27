#include "line/counting.h"

#include <algorithm>
#include <cmath>

namespace foveal {
namespace {

using ops::Vertex;

constexpr double kClearance = 0.2;

double length_of(Vertex side) { return std::sqrt(dot(side, side)); }

/// 0 at a line's first point, and 1 at its second.
double share_along(Vertex point, Vertex from, Vertex to) {
  return from == to ? 0 : dot(point - from, to - from) / dot(to - from, to - from);
}

double depth_in_zone(Vertex point, const ops::Polygon& zone) {
  bool is_inside = false;
  double nearest = INFINITY;
  Vertex from = zone.back();
  for (const Vertex to : zone) {
    const double share = std::clamp(share_along(point, from, to), 0.0, 1.0);
    nearest = std::min(nearest, length_of(from + share * (to - from) - point));
    if ((from.y > point.y) != (to.y > point.y)) {
      const double crossing = from.x + (point.y - from.y) / (to.y - from.y) * (to.x - from.x);
      is_inside = is_inside != (point.x < crossing);
    }
    from = to;
  }
  return is_inside ? nearest : -nearest;
}

double clearance_for(Vertex size, const CountOptions& counter) {
  if (const ops::Polygon& line = counter.line; !line.empty()) {
    const Vertex way = line[1] - line[0];
    return kClearance * (std::abs(way.y) * size.x + std::abs(way.x) * size.y) / length_of(way);
  }
  // A large object can be inside a narrow zone too.
  double perimeter = 0;
  for (Vertex from = counter.zone.back(); const Vertex to : counter.zone) {
    perimeter += length_of(to - std::exchange(from, to));
  }
  return std::min(kClearance * std::min(size.x, size.y),
                  std::abs(ops::area_inside(counter.zone)) / perimeter / 2);
}

}  // namespace

void Passage::move_to(const Box& box) {
  constexpr double kMostSteps = 64;
  const Vertex to{(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2};
  const double clearance = clearance_for({box.x2 - box.x1, box.y2 - box.y1}, *counter_);
  const Vertex from = place_.value_or(to);
  // A fast object may pass a whole zone between two frames.
  const double way = length_of(to - from);
  const bool may_pass = counter_->line.empty() && way > std::abs(depth_);
  const int steps =
      may_pass ? static_cast<int>(std::min(std::ceil(way / clearance), kMostSteps)) : 1;
  for (int step = 1; step <= steps; ++step) {
    step_to(from + 1.0 * step / steps * (to - from), clearance);
  }
}

void Passage::step_to(Vertex place, double clearance) {
  const ops::Polygon& line = counter_->line;
  const double depth =
      line.empty() ? depth_in_zone(place, counter_->zone)
                   : cross(place - line[0], line[1] - line[0]) / length_of(line[1] - line[0]);
  if (!line.empty() && !place_) {
    is_in_ = depth > 0;
  } else if (!line.empty() && place_ && (depth > 0) != (depth_ > 0)) {
    const Vertex met = *place_ + depth_ / (depth_ - depth) * (place - *place_);
    has_met_ = std::abs(share_along(met, line[0], line[1]) - 0.5) <= 0.5;
  }
  place_ = place;
  depth_ = depth;
  if (std::abs(depth) > clearance) {
    settle(depth > 0);
  }
}

void Passage::settle(bool is_in) {
  if (std::exchange(is_in_, is_in) != is_in && has_met_) {
    ++(is_in ? crossings_.in : crossings_.out);
  }
}

void Passage::end(bool has_left) {
  if (counter_->line.empty()) {
    settle(false);
  } else if (has_left) {
    settle(depth_ > 0);
  }
}

}  // namespace foveal
