#include <algorithm>
#include <cmath>

#include "foveal/preprocess.h"
#include "ops/homography.h"

namespace foveal {

Box ops::around_corners(const Homography& matrix, const Box& box) {
  Box around{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (const float corner_x : {box.x1, box.x2}) {
    for (const float corner_y : {box.y1, box.y2}) {
      const auto [x, y] = ops::project(matrix, corner_x, corner_y);
      around = {std::min<float>(around.x1, x), std::min<float>(around.y1, y),
                std::max<float>(around.x2, x), std::max<float>(around.y2, y)};
    }
  }
  return around;
}

Homography ops::frame_to_tensor(const Geometry& geometry) {
  const Homography zoom{geometry.scale_x, 0, 0, 0, geometry.scale_y, 0, 0, 0, 1};
  return product(shift(geometry.placed.x, geometry.placed.y),
                 product(zoom, geometry.frame_to_picture));
}

Box Geometry::to_frame(const Box& box) const {
  return ops::around_corners(ops::adjugate(ops::frame_to_tensor(*this)), box);
}

Box Geometry::to_tensor(const Box& box) const {
  return ops::around_corners(ops::frame_to_tensor(*this), box);
}

}  // namespace foveal
