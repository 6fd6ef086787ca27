#include "ops/nms.h"

#include <algorithm>
#include <numeric>

namespace foveal::ops {
namespace {

float area(const Box& box) { return (box.x2 - box.x1) * (box.y2 - box.y1); }

float overlap(const Box& a, const Box& b) {
  const float shared = std::max(0.F, std::min(a.x2, b.x2) - std::max(a.x1, b.x1)) *
                       std::max(0.F, std::min(a.y2, b.y2) - std::max(a.y1, b.y1));
  return shared / (area(a) + area(b) - shared);
}

}  // namespace

std::vector<int> suppress(std::span<const Box> boxes, std::span<const float> scores,
                          std::span<const int> classes, float iou, std::size_t most) {
  std::vector<int> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return scores[i]; });
  std::vector<int> kept;
  for (const int i : order) {
    if (kept.size() == most) {
      break;
    }
    if (std::ranges::none_of(kept, [&](int better) {
          return (classes.empty() || classes[i] == classes[better]) &&
                 overlap(boxes[better], boxes[i]) > iou;
        })) {
      kept.push_back(i);
    }
  }
  return kept;
}

}  // namespace foveal::ops
