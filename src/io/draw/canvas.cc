#include "io/draw/canvas.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace foveal {
namespace {

/// The pixels of an image that a box touches.
Rect touched(const Box& box, Size size) {
  const auto clip = [](float value, int limit) {
    return static_cast<int>(std::clamp(value, 0.F, static_cast<float>(limit)));
  };
  const int x = clip(std::floor(box.x1), size.width);
  const int y = clip(std::floor(box.y1), size.height);
  return {x, y, std::max(0, clip(std::ceil(box.x2), size.width) - x),
          std::max(0, clip(std::ceil(box.y2), size.height) - y)};
}

Box bounds(const Stroke& stroke, float width) {
  const auto [left, right] = std::minmax(stroke.from.x, stroke.to.x);
  const auto [top, bottom] = std::minmax(stroke.from.y, stroke.to.y);
  return {left - width, top - width, right + width, bottom + width};
}

Point center_of(int x, int y) {
  return {static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F};
}

/// How much of a pixel a shape covers, given how deep inside it the pixel's centre is.
float coverage(float depth) { return std::clamp(depth + 0.5F, 0.F, 1.F); }

float depth_inside(const Box& box, float radius, Point point) {
  const float x = std::max(box.x1 - point.x, point.x - box.x2) + radius;
  const float y = std::max(box.y1 - point.y, point.y - box.y2) + radius;
  return radius - (x > 0 && y > 0 ? std::hypot(x, y) : std::max(x, y));
}

float distance(const Stroke& stroke, Point point) {
  const Point along{stroke.to.x - stroke.from.x, stroke.to.y - stroke.from.y};
  const Point offset{point.x - stroke.from.x, point.y - stroke.from.y};
  const float length_squared = std::max(along.x * along.x + along.y * along.y, 1e-6F);
  const float t = std::clamp((offset.x * along.x + offset.y * along.y) / length_squared, 0.F, 1.F);
  return std::hypot(offset.x - t * along.x, offset.y - t * along.y);
}

}  // namespace

void Canvas::fill(const Box& box, float radius, Color color, float opacity) const {
  outline(box, radius, std::numeric_limits<float>::infinity(), color, opacity);
}

void Canvas::outline(const Box& box, float radius, float width, Color color, float opacity) const {
  radius = std::min({radius, (box.x2 - box.x1) / 2, (box.y2 - box.y1) / 2});
  const Rect area = touched(box, size());
  const float rim = std::max(radius, width) + 1;
  const Rect hole = touched({box.x1 + rim, box.y1 + rim, box.x2 - rim, box.y2 - rim}, size());
  for (int y = area.y; y < area.y + area.height; ++y) {
    const int skipped = y >= hole.y && y < hole.y + hole.height ? hole.width : 0;
    for (int x = area.x; x < area.x + area.width; ++x) {
      const float depth = depth_inside(box, radius, center_of(x, y));
      blend(x, y, color, opacity * (coverage(depth) - coverage(depth - width)));
      x += x + 1 == hole.x ? skipped : 0;
    }
  }
}

void Canvas::trace(std::span<const Stroke> strokes, float width, Color color) const {
  if (strokes.empty()) {
    return;
  }
  Box all = bounds(strokes.front(), width);
  for (const Stroke& stroke : strokes) {
    const Box one = bounds(stroke, width);
    all = {std::min(all.x1, one.x1), std::min(all.y1, one.y1), std::max(all.x2, one.x2),
           std::max(all.y2, one.y2)};
  }
  const Rect area = touched(all, size());
  std::vector<float> ink(static_cast<std::size_t>(area.width) * area.height);
  const auto ink_at = [&](int x, int y) -> float& {
    return ink[static_cast<std::size_t>(y - area.y) * area.width + (x - area.x)];
  };
  for (const Stroke& stroke : strokes) {
    const Rect near = touched(bounds(stroke, width), size());
    for (int y = near.y; y < near.y + near.height; ++y) {
      for (int x = near.x; x < near.x + near.width; ++x) {
        const float depth = width / 2 - distance(stroke, center_of(x, y));
        ink_at(x, y) = std::max(ink_at(x, y), coverage(depth));
      }
    }
  }
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) {
      blend(x, y, color, ink_at(x, y));
    }
  }
}

}  // namespace foveal
