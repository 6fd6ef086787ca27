// MoveNet: y, x and a score for each key point, as fractions of the input.

#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>
#include "core/fail.h"
#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/lone_pose.h"
#include "tasks/outputs.h"

namespace foveal::tasks::movenet {
namespace {

constexpr std::string_view kMoveNetOutputs =
    "decode.type movenet needs [1,1,points,3], or for several people [1,people,56]";
/// A row of MultiPose has these points, and then a box and its score.
constexpr std::int64_t kMultiPosePoints = 17;
constexpr std::int64_t kMultiPoseRow = 3 * kMultiPosePoints + 5;

std::vector<Keypoint> read_points(std::span<const float> values, Size input) {
  std::vector<Keypoint> points;
  for (std::size_t i = 0; i < values.size(); i += 3) {
    // A point may lie a little outside the input.
    if (!is_score(values[i + 2]) || std::max(std::abs(values[i]), std::abs(values[i + 1])) > 3) {
      fail(ErrorCode::bad_recipe,
           "the model gave the key point ({:.4g}, {:.4g}, {:.4g}), and MoveNet's are two fractions "
           "and a score; check decode.type",
           values[i], values[i + 1], values[i + 2]);
    }
    points.push_back({values[i + 1] * input.width, values[i] * input.height, values[i + 2]});
  }
  return points;
}

class SinglePoseDecoder final : public Decoder {
 public:
  explicit SinglePoseDecoder(const DecodeContext& context)
      : context_(context), output_(context, context.options.facts.outputs[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    output_.load(outputs);
    if (output_.axes(2, kMoveNetOutputs)[1] != 3) {
      output_.refuse(kMoveNetOutputs);
    }
    add_lone_pose(context_, read_points(output_.values(), geometry.tensor), geometry, result);
  }

 private:
  DecodeContext context_;
  FloatOutput output_;
};

class PointReader final : public Extras {
 public:
  explicit PointReader(const DecodeContext& /*context*/) {}

  void describe(const KeptBox& kept, Detection& detection) override {
    set_keypoints(detection, read_points(kept.values, kept.geometry.tensor), kept.geometry);
  }
};

class MultiPoseDecoder final : public BoxDecoder {
 public:
  explicit MultiPoseDecoder(const DecodeContext& context)
      : BoxDecoder(context, extras_of<PointReader>(3 * kMultiPosePoints)),
        output_(context, context.options.facts.outputs[0]) {}

 private:
  void collect(std::span<const TensorView> outputs, Size /*input*/) override {
    output_.load(outputs);
    const std::span axes = output_.axes(2, kMoveNetOutputs);
    if (axes[1] != kMultiPoseRow) {
      output_.refuse(kMoveNetOutputs);
    }
    for (std::int64_t row = 0; row < axes[0]; ++row) {
      const std::span box = output_.values().subspan(row * kMultiPoseRow, kMultiPoseRow).last(5);
      const float score = activated(options().activation, box[4]);
      output_.require_scores({&score, 1});
      if (score > threshold()) {
        add({box[0], box[1], box[2], box[3]}, score, 0, row);
      }
    }
  }

  std::span<const float> extra_values(std::int64_t row) override {
    return output_.values().subspan(row * kMultiPoseRow, 3 * kMultiPosePoints);
  }

  FloatOutput output_;
};

MakeDecoder settle(Settler& settler) {
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = settler.options.facts.outputs[0];
  const Shape shape = settler.shape_of(index);
  const std::optional axes = last_axes(shape, 2);
  if (!axes || (*axes)[0] == 0 || (shape.back() != 3 && shape.back() != kMultiPoseRow)) {
    refuse_shape(settler.output(index).name, shape, kMoveNetOutputs);
  }
  if (shape.back() == 3) {
    settle_lone_pose(settler, (*axes)[0]);
    return decoder_of<SinglePoseDecoder>();
  }
  settler.context().require_classes(1);
  settle_detector(settler);
  settler.declare_field("keypoints", {keypoints_array(kMultiPosePoints)});
  settler.decide(Activation::none, kByConvention);
  settler.decide(BoxOrder::yxyx, kByConvention);
  settler.decide(Coordinates::fractions, kByConvention);
  settle_listed_rows(settler, index, /*is_padded=*/true);
  return decoder_of<MultiPoseDecoder>();
}

}  // namespace

Task task() {
  return {.name = "movenet",
          .settle = settle,
          .presets = {{"movenet", "MoveNet's SinglePose and MultiPose", R"(
[model]
labels = ["person"]
[preprocess]
size = [256, 256]
fit = "stretch"
resize = "opencv-linear"
channels = "rgb"
[decode]
type = "movenet"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::movenet
