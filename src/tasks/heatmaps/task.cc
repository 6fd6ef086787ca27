// A map for each key point of one object, as SimpleBaseline, HRNet and ViTPose give them.

#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>
#include "tasks/activation.h"
#include "tasks/detection/feature_map.h"
#include "tasks/detection/lone_pose.h"

namespace foveal::tasks::heatmaps {
namespace {

constexpr std::string_view kHeatMaps =
    "decode.type heatmaps needs [1,points,H,W] or [1,H,W,points], at a stride over the input";

class HeatMapDecoder final : public Decoder {
 public:
  HeatMapDecoder(const DecodeContext& context, int stride, Layout layout)
      : context_(context), maps_(context, context.options.facts.outputs[0], stride, layout) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    maps_.load(outputs, geometry.tensor);
    std::vector<Keypoint> points;
    for (std::int64_t point = 0; point < maps_.channels; ++point) {
      maps_.read_channel(point, heat_);
      const auto [x, y, score] = peak();
      points.push_back({x * geometry.tensor.width / maps_.columns,
                        y * geometry.tensor.height / maps_.rows, score});
    }
    add_lone_pose(context_, std::move(points), geometry, result);
  }

 private:
  /// In cells, and moved a quarter of one towards the higher neighbour on each axis.
  [[nodiscard]] Keypoint peak() const {
    // A map that is fitted to a bump from 0 to 1 overshoots both ways.
    constexpr float kMostOvershoot = 1;
    const Activation activation = context_.options.activation;
    const auto highest = std::ranges::max_element(heat_);
    if (const float lowest = std::ranges::min(heat_);
        activation == Activation::none &&
        (lowest < -kMostOvershoot || *highest > 1 + kMostOvershoot)) {
      refuse_score(maps_.name(), lowest < -kMostOvershoot ? lowest : *highest);
    }
    const auto refined = [&](std::int64_t index, std::int64_t length, std::int64_t step) {
      const float rise = index > 0 && index < length - 1 ? highest[step] - highest[-step] : 0;
      return static_cast<float>(index) + (rise != 0 ? std::copysign(0.25F, rise) : 0);
    };
    const std::int64_t cell = highest - heat_.begin();
    return {refined(cell % maps_.columns, maps_.columns, 1),
            refined(cell / maps_.columns, maps_.rows, maps_.columns),
            std::clamp(activated(activation, *highest), 0.F, 1.F)};
  }

  DecodeContext context_;
  FeatureMap maps_;
  std::vector<float> heat_;
};

MakeDecoder settle(Settler& settler) {
  DecodeOptions& options = settler.options;
  settler.accept_keys({"layout", "activation"});
  settler.refuse_if(options.activation == Activation::softmax, "activation",
                    "must be sigmoid or none for heat maps");
  options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = options.facts.outputs[0];
  const Shape shape = settler.shape_of(index);
  const Size input = settler.input_for(index);
  const auto stride_in = [&](Layout layout) {
    const OutputLayout own = layout == Layout::nchw ? OutputLayout::nchw : OutputLayout::nhwc;
    if (options.layout != OutputLayout::automatic && options.layout != own) {
      return 0;
    }
    return has_grid(shape, layout, input, 1) ? 1 : stride_of(shape, layout, input);
  };
  const int planar = stride_in(Layout::nchw);
  const int packed = stride_in(Layout::nhwc);
  if (planar > 0 && packed > 0) {
    settler.fail_ambiguous(index,
                           "either axis may hold its points: set decode.layout to nchw or nhwc");
  }
  if (planar + packed == 0) {
    refuse_shape(settler.output(index).name, shape, kHeatMaps);
  }
  const Layout layout = planar > 0 ? Layout::nchw : Layout::nhwc;
  settler.decide(planar > 0 ? OutputLayout::nchw : OutputLayout::nhwc, kByShape);
  settler.decide(Activation::none, kByConvention);
  settle_lone_pose(settler, shape[MapAxes(shape, layout).channel]);
  return decoder_of<HeatMapDecoder>(planar + packed, layout);
}

}  // namespace

Task task() { return {.name = "heatmaps", .settle = settle}; }

}  // namespace foveal::tasks::heatmaps
