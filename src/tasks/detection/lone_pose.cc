#include "tasks/detection/lone_pose.h"

#include <span>
#include <utility>
#include "results/detections.h"

namespace foveal {

void settle_lone_pose(Settler& settler, std::int64_t points) {
  settler.context().require_classes(1);
  settler.accept_keys({"score"});
  settler.declare_field("boxes");
  settler.declare_field("keypoints", {keypoints_array(points)});
}

void add_lone_pose(const DecodeContext& context, std::vector<Keypoint> points,
                   const Geometry& geometry, Result& result) {
  const float threshold = context.options.threshold();
  Detection object{0, context.label(0)};
  set_keypoints(object, std::move(points), geometry);
  const std::span placed = keypoints_of(object);
  ops::Polygon sure;
  for (const auto& [x, y, score] : placed) {
    object.score += score / static_cast<float>(placed.size());
    if (score > threshold) {
      sure.push_back({x, y});
    }
  }
  if (object.score > threshold && !sure.empty()) {
    object.box = box_around(sure);
    result.detections.push_back(std::move(object));
  }
}

}  // namespace foveal
