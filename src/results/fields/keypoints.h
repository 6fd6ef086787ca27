#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "foveal/preprocess.h"
#include "foveal/result.h"

namespace foveal {

struct Keypoint {
  float x;
  float y;
  float score;

  [[nodiscard]] bool is_visible() const { return score > 0.5F; }
};

/// Empty for a detection that has none.
std::span<const Keypoint> keypoints_of(const Detection& detection);

/// Maps the points from the model's input to the frame, and clips them as boxes are.
void set_keypoints(Detection& detection, std::vector<Keypoint> points, const Geometry& geometry);

/// The array of the field, for a model with this many points.
inline TensorInfo keypoints_array(std::int64_t points) {
  return {.name = "keypoints", .dtype = DType::f32, .shape = {points, 3}};
}

}  // namespace foveal
