#include "tasks/detection/mask_planes.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>
#include "core/fail.h"
#include "core/tensors.h"
#include "ops/cpu/scores.h"
#include "ops/regions/scan.h"
#include "results/detections.h"
#include "results/fields/instance_masks.h"
#include "tasks/activation.h"
#include "tasks/detection/mask_enlarger.h"
#include "tasks/outputs.h"

namespace foveal {
namespace {

class PlaneReader final : public Extras {
 public:
  PlaneReader(const DecodeContext& context, const MaskPlanes& planes)
      : name_(context.outputs[planes.output].name), planes_(planes) {}

  void load(std::span<const TensorView> outputs) override { all_ = &outputs[planes_.output]; }

  void describe(const KeptBox& kept, Detection& detection) override {
    read_plane(kept.row);
    const auto [width, height] = kept.geometry.tensor;
    if (planes_.kind == MaskPlanes::Kind::pasted && size_ != kept.geometry.tensor) {
      refuse_shape(name_, all_->shape, "its masks should have the input's size");
    }
    const bool covers_box = planes_.kind == MaskPlanes::Kind::over_box;
    const ScoreMap map = covers_box ? over_box(kept.box) : over(box_of({0, 0, width, height}));
    const Box reach = covers_box ? kept.box : around_high_cells(map);
    const Box box = place_in_frame(reach, kept.geometry);
    const Rect pixels = pixels_from({std::floor(box.x1), std::floor(box.y1), box.x2, box.y2});
    set_mask(detection, enlarger_.enlarge(map, pixels, kept.geometry));
  }

 private:
  /// Only this plane is converted and checked, since there may be a hundred of the input's size.
  void read_plane(std::int64_t row) {
    TensorView plane = *all_;
    if (plane.shape.size() < 3 ||
        std::cmp_greater_equal(row, element_count({plane.shape.begin(), plane.shape.end() - 2})) ||
        plane.element_count() == 0) {
      refuse_shape(name_, plane.shape, "each box needs a mask");
    }
    for (std::size_t axis = plane.shape.size() - 2; axis-- > 0;) {
      plane.data =
          static_cast<std::byte*>(plane.data) + row % plane.shape[axis] * plane.strides[axis];
      row /= std::exchange(plane.shape[axis], 1);
    }
    size_ = {static_cast<int>(plane.shape.back()), static_cast<int>(plane.shape.rbegin()[1])};
    scores_ = as_floats(plane, scratch_);
    if (planes_.threshold > 0 && !are_scores(scores_)) {
      refuse_shape(name_, all_->shape, "its masks are no probabilities");
    }
  }

  [[nodiscard]] std::span<const float> row_at(int y) const {
    return scores_.subspan(std::size_t{1} * y * size_.width, size_.width);
  }

  [[nodiscard]] ScoreMap over(const Box& covers) const {
    return {size_, covers, planes_.threshold, [this](int y, int x, std::span<float> out) {
              std::ranges::copy(row_at(y).subspan(x, out.size()), out.begin());
            }};
  }

  /// With a border of zeros, as those who paste such a mask assume.
  [[nodiscard]] ScoreMap over_box(const Box& box) const {
    const float across = (box.x2 - box.x1) / size_.width;
    const float down = (box.y2 - box.y1) / size_.height;
    return {{size_.width + 2, size_.height + 2},
            {box.x1 - across, box.y1 - down, box.x2 + across, box.y2 + down},
            planes_.threshold,
            [this](int y, int x, std::span<float> out) {
              for (float& score : out) {
                const bool is_inside = y > 0 && y <= size_.height && x > 0 && x <= size_.width;
                score = is_inside ? row_at(y - 1)[x - 1] : 0;
                ++x;
              }
            }};
  }

  /// Such a mask is not cut to its box, but no pixel beyond this can belong to it.
  [[nodiscard]] Box around_high_cells(const ScoreMap& map) const {
    if (ops::has_nan(scores_)) {
      fail(ErrorCode::runtime_failed, "the model's output '{}' holds NaN", name_);
    }
    ops::Region high;
    for (int y = 0; y < size_.height; ++y) {
      ops::add_runs_above(row_at(y).data(), row_at(y).data(), 0, map.threshold, {y, 0, size_.width},
                          high);
    }
    const auto [left, top, right, bottom] = box_of(ops::bounds_of(high));
    const float across = map.covers.x2 / size_.width;
    const float down = map.covers.y2 / size_.height;
    return {(left - 1) * across, (top - 1) * down, (right + 1) * across, (bottom + 1) * down};
  }

  std::string name_;
  MaskPlanes planes_;
  const TensorView* all_ = nullptr;
  Size size_;
  std::span<const float> scores_;
  std::vector<float> scratch_;
  MaskEnlarger enlarger_;
};

}  // namespace

ExtrasPlan settle_mask_planes(Settler& settler, const MaskPlanes& planes) {
  settler.declare_field("instance_masks");
  return extras_of<PlaneReader>(0, planes);
}

}  // namespace foveal
