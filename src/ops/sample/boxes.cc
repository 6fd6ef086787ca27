// Overlaps of boxes, one against a vector of others, rounded step by step as torchvision's are.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "ops/cpu/bands.h"
#include "ops/cpu/dispatch.h"
#include "ops/sample/checks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sample/boxes.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

float area(const Box& box) { return (box.x2 - box.x1) * (box.y2 - box.y1); }

/// A vector's worth of boxes.
struct alignas(kBytes) Boxes {
  void set(std::size_t lane, const Box& box) {
    x1[lane] = box.x1;
    y1[lane] = box.y1;
    x2[lane] = box.x2;
    y2[lane] = box.y2;
    areas[lane] = area(box);
  }

  [[nodiscard]] HWY_INLINE F32 iou(const Box& box) const {
    const auto shared = [](const auto& lows, const auto& highs, float low, float high) HWY_ATTR {
      return hn::ZeroIfNegative(hn::Sub(hn::Min(hn::Load(kF32, highs.data()), hn::Set(kF32, high)),
                                        hn::Max(hn::Load(kF32, lows.data()), hn::Set(kF32, low))));
    };
    const F32 both = hn::Mul(shared(x1, x2, box.x1, box.x2), shared(y1, y2, box.y1, box.y2));
    const F32 sum = hn::Add(hn::Load(kF32, areas.data()), hn::Set(kF32, area(box)));
    return hn::Div(both, hn::Sub(sum, both));
  }

  std::array<float, kLanes> x1, y1, x2, y2, areas;
  std::array<std::int32_t, kLanes> classes;
};

std::span<Boxes> room_for(std::size_t count, Arena& arena) {
  const std::span<Boxes> boxes = arena.take<Boxes>(divide_up<std::size_t>(count, kLanes));
  std::ranges::fill(boxes, Boxes{});
  return boxes;
}

void fill_ious(std::span<const Box> a, std::span<const Box> b, float* out) {
  Arena arena;
  const std::span<Boxes> columns = room_for(b.size(), arena);
  for (std::size_t i = 0; i < b.size(); ++i) {
    columns[i / kLanes].set(i % kLanes, b[i]);
  }
  for (const Box box : a) {
    for (std::size_t i = 0; i < b.size(); i += kLanes) {
      const F32 ious = columns[i / kLanes].iou(box);
      if (i + kLanes <= b.size()) {
        hn::StoreU(ious, kF32, out + i);
      } else {
        hn::StoreN(ious, kF32, out + i, b.size() - i);
      }
    }
    out += b.size();
  }
}

/// Moves the survivors to the front of `order`, and returns their number.
std::size_t suppress(std::span<const Box> boxes, std::span<const int> classes, float iou,
                     std::size_t most, std::span<int> order) {
  Arena arena;
  const std::span<Boxes> kept = room_for(std::min(most, order.size()), arena);
  std::size_t count = 0;
  for (const int index : order) {
    if (count == most) {
      break;
    }
    const Box box = boxes[index];
    const int class_id = classes.empty() ? 0 : classes[index];
    bool covered = false;
    for (std::size_t i = 0; i < count && !covered; i += kLanes) {
      const Boxes& better = kept[i / kLanes];
      const auto rivals =
          hn::And(hn::FirstN(kI32, std::min<std::size_t>(count - i, kLanes)),
                  hn::Eq(hn::Load(kI32, better.classes.data()), hn::Set(kI32, class_id)));
      covered = !hn::AllFalse(
          kF32, hn::And(hn::RebindMask(kF32, rivals), hn::Gt(better.iou(box), hn::Set(kF32, iou))));
    }
    if (!covered) {
      kept[count / kLanes].set(count % kLanes, box);
      kept[count / kLanes].classes[count % kLanes] = class_id;
      order[count++] = index;
    }
  }
  return count;
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void box_iou(std::span<const Box> a, std::span<const Box> b, std::span<float> out) {
  require(out.size() == a.size() * b.size(), "box_iou gives {}x{} values, but the output holds {}",
          a.size(), b.size(), out.size());
  require_finite("box_iou", a);
  require_finite("box_iou", b);
  FOVEAL_DISPATCH(fill_ious)(a, b, out.data());
}

std::vector<int> nms(std::span<const Box> boxes, std::span<const float> scores, float iou,
                     std::span<const int> classes, std::size_t most) {
  require(scores.size() == boxes.size(), "nms has {} boxes but {} scores", boxes.size(),
          scores.size());
  require(classes.empty() || classes.size() == boxes.size(), "nms has {} boxes but {} classes",
          boxes.size(), classes.size());
  require(!std::isnan(iou), "the iou of nms cannot be NaN");
  require_finite("nms", boxes);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    require(!std::isnan(scores[i]), "score {} of nms is NaN", i);
  }
  Arena arena;
  const std::span<int> order = arena.take<int>(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  // Ties keep their order. A stable sort would allocate.
  std::ranges::sort(order, [&](int a, int b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  });
  const std::size_t count = FOVEAL_DISPATCH(suppress)(boxes, classes, iou, most, order);
  return {order.data(), order.data() + count};
}

}  // namespace foveal::ops
#endif
