// Ultralytics' segmenters of instances. A box's row ends in weights, and its mask is their sum over
// prototypes that all boxes share.

#include "tasks/task.h"

#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "core/fail.h"
#include "core/tensors.h"
#include "ops/regions/scan.h"
#include "results/fields/instance_masks.h"
#include "tasks/detection/feature_map.h"
#include "tasks/detection/mask_enlarger.h"
#include "tasks/detection/yolo_head.h"

namespace foveal::tasks::instances {
namespace {

constexpr std::string_view kPrototypes =
    "decode.type instances needs a YOLO's head, and prototypes [1,weights,H,W] or [1,H,W,weights] "
    "over its input";

struct Prototypes {
  std::size_t output;
  Layout layout;
  int stride;
  std::int64_t count;
};

class MaskMixer final : public Extras {
 public:
  MaskMixer(const DecodeContext& context, const Prototypes& prototypes)
      : name_(context.outputs[prototypes.output].name), prototypes_(prototypes) {}

  void load(std::span<const TensorView> outputs) override {
    tensor_ = &outputs[prototypes_.output];
    values_ = {};
  }

  void describe(const KeptBox& kept, Detection& detection) override {
    const Shape& shape = tensor_->shape;
    const Size input = kept.geometry.tensor;
    const MapAxes axes(shape, prototypes_.layout);
    if (!has_grid(shape, prototypes_.layout, input, prototypes_.stride) ||
        shape[axes.channel] != prototypes_.count) {
      refuse_shape(name_, shape, kPrototypes);
    }
    values_ = values_.empty() ? as_floats(*tensor_, scratch_) : values_;
    const Size size{static_cast<int>(shape[axes.column]), static_cast<int>(shape[axes.row])};
    const ScoreMap map{size, box_of({0, 0, input.width, input.height}), 0,
                       [&](int row, int column, std::span<float> out) {
                         mix(kept.values, std::ptrdiff_t{row} * size.width + column, out);
                       }};
    set_mask(detection, enlarger_.enlarge(map, pixels_from(detection.box), kept.geometry));
  }

 private:
  void mix(std::span<const float> weights, std::ptrdiff_t cell, std::span<float> out) const {
    if (prototypes_.layout == Layout::nchw) {
      return ops::mix_rows(&values_[cell], std::ssize(values_) / prototypes_.count, weights, out);
    }
    for (float& score : out) {
      score = std::transform_reduce(weights.begin(), weights.end(),
                                    &values_[cell++ * prototypes_.count], 0.F);
    }
  }

  std::string name_;
  Prototypes prototypes_;
  const TensorView* tensor_ = nullptr;
  /// Empty until a frame's first mask needs them.
  std::span<const float> values_;
  std::vector<float> scratch_;
  MaskEnlarger enlarger_;
};

/// They are the finest of all maps, and of several the last. Takes them out of the head's outputs.
Prototypes take_prototypes(Settler& settler) {
  std::vector<std::size_t>& outputs = settler.options.facts.outputs;
  std::optional<Prototypes> finest;
  for (const std::size_t index : outputs) {
    const Shape shape = settler.shape_of(index);
    for (const Layout layout : {Layout::nhwc, Layout::nchw}) {
      const int stride = shape.size() == 4 ? stride_of(shape, layout, settler.input_for(index)) : 0;
      const bool may_be = settler.output(index).layout.value_or(layout) == layout;
      if (may_be && stride > 0 && (!finest || stride <= finest->stride)) {
        finest = {index, layout, stride, shape[MapAxes(shape, layout).channel]};
      }
    }
  }
  if (!finest || outputs.size() < 2) {
    fail(ErrorCode::bad_recipe, "{}; the model has {}", kPrototypes,
         list_outputs(settler.context().outputs));
  }
  // With as many prototypes as they have rows and columns, only the input's layout tells.
  const Shape shape = settler.shape_of(finest->output);
  if (shape[1] == shape[2] && shape[2] == shape[3] && !settler.output(finest->output).layout) {
    finest->layout =
        settler.input().shape.back() == 3 && settler.evidence.format == ModelFormat::tflite
            ? Layout::nhwc
            : Layout::nchw;
  }
  std::erase(outputs, finest->output);
  return *finest;
}

MakeDecoder settle(Settler& settler) {
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  const Prototypes prototypes = take_prototypes(settler);
  MakeDecoder decoder =
      settle_yolo(settler, {"segment", extras_of<MaskMixer>(prototypes.count, prototypes)});
  settler.declare_field("instance_masks");
  return decoder;
}

}  // namespace

Task task() { return {.name = "instances", .settle = settle, .ultralytics_task = "segment"}; }

}  // namespace foveal::tasks::instances
