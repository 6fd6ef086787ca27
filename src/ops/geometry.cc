#include "foveal/preprocess.h"

namespace foveal {

Box Geometry::to_frame(const Box& box) const {
  const auto x = [&](double value) { return static_cast<float>((value - placed.x) / scale_x); };
  const auto y = [&](double value) { return static_cast<float>((value - placed.y) / scale_y); };
  return {x(box.x1), y(box.y1), x(box.x2), y(box.y2)};
}

Box Geometry::to_tensor(const Box& box) const {
  const auto x = [&](double value) { return static_cast<float>(value * scale_x + placed.x); };
  const auto y = [&](double value) { return static_cast<float>(value * scale_y + placed.y); };
  return {x(box.x1), y(box.y1), x(box.x2), y(box.y2)};
}

}  // namespace foveal
