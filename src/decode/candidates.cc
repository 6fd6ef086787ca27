#include "decode/candidates.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "foveal/ops.h"

namespace foveal {

Box to_corners(const std::array<float, 4>& values, BoxOrder order) {
  const auto [a, b, c, d] = values;
  switch (order) {
    case BoxOrder::yxyx: return {b, a, d, c};
    case BoxOrder::cxcywh: return {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
    case BoxOrder::xyxy: break;
  }
  return {a, b, c, d};
}

void Candidates::clear() {
  boxes_.clear();
  scores_.clear();
  classes_.clear();
}

void Candidates::add(const Box& box, float score, int class_id) {
  if (!std::isfinite(box.x1 + box.y1 + box.x2 + box.y2 + score)) {
    fail(ErrorCode::runtime_failed,
         "the model gave an infinite box or score; check the normalisation and decode.type");
  }
  boxes_.push_back(box);
  scores_.push_back(score);
  classes_.push_back(class_id);
}

bool Candidates::are_fractions() const {
  if (context_.options.coordinates != Coordinates::automatic) {
    return context_.options.coordinates == Coordinates::fractions;
  }
  // A box in fractions may overhang its image, but no detector's are all within two pixels.
  return std::ranges::all_of(boxes_, [](const Box& box) { return std::max(box.x2, box.y2) <= 2; });
}

void Candidates::finish(const Geometry& geometry, bool suppress, Result& result) {
  const DecodeOptions& options = context_.options;
  const Size unit = are_fractions() ? geometry.tensor : Size{1, 1};
  const std::span<const int> classes = options.agnostic ? std::span<const int>() : classes_;
  const Rect& seen = geometry.region;
  // No overlap is above 1.
  const float iou = suppress ? options.iou : 1;
  for (const int i : ops::nms(boxes_, scores_, iou, classes, options.max_detections)) {
    const Box box = geometry.to_frame({boxes_[i].x1 * unit.width, boxes_[i].y1 * unit.height,
                                       boxes_[i].x2 * unit.width, boxes_[i].y2 * unit.height});
    const auto x = [&](float value) {
      return std::clamp<float>(value, seen.x, seen.x + seen.width);
    };
    const auto y = [&](float value) {
      return std::clamp<float>(value, seen.y, seen.y + seen.height);
    };
    result.detections.push_back({classes_[i], context_.label(classes_[i]), scores_[i],
                                 Box{x(box.x1), y(box.y1), x(box.x2), y(box.y2)}});
  }
}

}  // namespace foveal
