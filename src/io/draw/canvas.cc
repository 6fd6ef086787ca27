#include "io/draw/canvas.h"

#include <algorithm>
#include <cmath>
#include <limits>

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

void Canvas::line(Point from, Point to, float width, Color color) const {
  const Point step{to.x - from.x, to.y - from.y};
  const float squared_length = std::max(step.x * step.x + step.y * step.y, 1e-6F);
  const Rect area = touched({std::min(from.x, to.x) - width, std::min(from.y, to.y) - width,
                             std::max(from.x, to.x) + width, std::max(from.y, to.y) + width},
                            size());
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) {
      const Point offset{center_of(x, y).x - from.x, center_of(x, y).y - from.y};
      const float along =
          std::clamp((offset.x * step.x + offset.y * step.y) / squared_length, 0.F, 1.F);
      const Point across{offset.x - along * step.x, offset.y - along * step.y};
      if (std::abs(across.x) + std::abs(across.y) < width + 1) {
        blend(x, y, color, coverage(width / 2 - std::hypot(across.x, across.y)));
      }
    }
  }
}

void Canvas::stamp(const Rect& area, std::span<const std::uint8_t> mask, Color color) const {
  const int right = std::min(area.x + area.width, size().width);
  const int bottom = std::min(area.y + area.height, size().height);
  for (int y = std::max(area.y, 0); y < bottom; ++y) {
    const std::span row = mask.subspan(static_cast<std::size_t>(y - area.y) * area.width);
    for (int x = std::max(area.x, 0); x < right; ++x) {
      blend(x, y, color, row[x - area.x] / 255.F);
    }
  }
}

}  // namespace foveal
