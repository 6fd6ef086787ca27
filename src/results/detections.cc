#include "results/detections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace foveal {

Box place_in_frame(const Box& box, const Geometry& geometry) {
  return clipped(geometry.to_frame(box), geometry.region);
}

Box box_around(const ops::Polygon& points) {
  Box box{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (const auto& [x, y] : points) {
    box = {std::min<float>(box.x1, x), std::min<float>(box.y1, y), std::max<float>(box.x2, x),
           std::max<float>(box.y2, y)};
  }
  return box;
}

Box clipped(const Box& box, const Rect& region) {
  const auto [left, top, right, bottom] = box_of(region);
  return {std::clamp(box.x1, left, right), std::clamp(box.y1, top, bottom),
          std::clamp(box.x2, left, right), std::clamp(box.y2, top, bottom)};
}

Detection in_frame(Detection detection, const Rect& tile) {
  const Box& box = detection.box;
  detection.box = {box.x1 + tile.x, box.y1 + tile.y, box.x2 + tile.x, box.y2 + tile.y};
  for (const Attribute* attribute : attributes_of(detection)) {
    attribute->shift(detection, tile.x, tile.y);
  }
  return detection;
}

std::optional<FullList> full_at(std::span<const Detection> detections, int most) {
  if (std::ssize(detections) < most) {
    return std::nullopt;
  }
  return FullList{detections.back().score, fmt::format("decode.max_detections = {}", most)};
}

}  // namespace foveal
