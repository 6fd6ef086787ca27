#include "results/detections.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace foveal {

void place_in_frame(Detection& detection, const Geometry& geometry) {
  const Box region = box_of(geometry.region);
  const auto place = [&](const Box& in_input) {
    const Box box = geometry.to_frame(in_input);
    return Box{std::clamp(box.x1, region.x1, region.x2), std::clamp(box.y1, region.y1, region.y2),
               std::clamp(box.x2, region.x1, region.x2), std::clamp(box.y2, region.y1, region.y2)};
  };
  detection.box = place(detection.box);
  map_attributes(detection, [&](float x, float y) {
    const Box point = place({x, y, x, y});
    return std::array{point.x1, point.y1};
  });
}

void map_attributes(Detection& detection, const PointMap& map) {
  for (auto& [name, value] : detection.attributes) {
    value = attribute_named(name).mapped(value, map);
  }
}

std::optional<FullList> full_at(std::span<const Detection> detections, int most) {
  if (std::ssize(detections) < most) {
    return std::nullopt;
  }
  return FullList{detections.back().score, fmt::format("decode.max_detections = {}", most)};
}

}  // namespace foveal
