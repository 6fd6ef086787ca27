#include <algorithm>

#include "core/fail.h"
#include "core/memory.h"
#include "decode/activation.h"
#include "decode/box_decoder.h"
#include "decode/kinds.h"
#include "decode/split_layout.h"
#include "decode/yolo_layout.h"

namespace foveal {
namespace {

/// Each row is a grid cell's offset, the logarithm of a size in cells, objectness, and classes.
class YoloxDecoder final : public BoxDecoder {
 public:
  explicit YoloxDecoder(const DecodeContext& context)
      : BoxDecoder(context),
        output_(context, context.options.facts.outputs[0]),
        least_(before_activation(context.options.activation, threshold())) {}

 private:
  void collect(std::span<const TensorView> outputs, Size input) override {
    output_.load(outputs);
    const std::int64_t cells = count_cells(input, options().strides);
    const auto axes = output_.axes(2, "decode.type yolox needs [1,cells,5+classes]");
    if (axes[0] != cells || axes[1] < 6) {
      output_.refuse(
          fmt::format("decode.type yolox needs [1,{},5+classes] for a {}x{} input at "
                      "these decode.strides",
                      cells, input.width, input.height));
    }
    context().require_classes(axes[1] - 5);
    // The last cell is the farthest from the origin, so a centre in pixels shows there.
    constexpr float kFarthestOffset = 16;
    const std::span last = output_.values().last(axes[1]);
    if (std::min(last[0], last[1]) > kFarthestOffset) {
      output_.refuse(
          "its boxes are decoded from their grids already: set decode.type to yolo, and "
          "decode.layout to v5");
    }

    std::span<const float> rest = output_.values();
    for (const int stride : options().strides) {
      for (int y = 0; y < divide_up(input.height, stride); ++y) {
        for (int x = 0; x < divide_up(input.width, stride); ++x) {
          collect_cell(rest.first(axes[1]), x, y, static_cast<float>(stride));
          rest = rest.subspan(axes[1]);
        }
      }
    }
  }

  void collect_cell(std::span<const float> row, int x, int y, float stride) {
    const Activation activation = options().activation;
    if (activation == Activation::none && (row[4] > least_ || !is_score(row[4]))) {
      output_.require_scores(row.subspan(4));
    }
    if (row[4] <= least_) {
      return;
    }
    const std::span<const float> classes = row.subspan(5);
    const auto best = std::ranges::max_element(classes);
    const float score = activated(activation, row[4]) * activated(activation, *best);
    if (score > threshold()) {
      add(yolox_box(row, x, y, stride), score, best - classes.begin());
    }
  }

  FloatOutput output_;
  /// The threshold before the activation.
  float least_;
};

}  // namespace

void settle_yolox(Settler& settler) {
  settle_detector(settler);
  settler.take({"strides"});
  settler.decide(Activation::none, kByConvention);
  if (is_split_head(settler.context())) {
    settler.options.facts.outputs = choose_outputs(settler.context(), 0);
    if (find_grid_maps(settler)) {
      settler.take({"layout"});
      settler.decide(OutputLayout::split, kByShape);
      return settle_grid_maps(settler);
    }
  }
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  settle_grid_boxes(settler, BoxOrder::cxcywh);
}

std::unique_ptr<Decoder> make_yolox_decoder(const DecodeContext& context) {
  if (!context.options.facts.maps.empty()) {
    return make_grid_maps_decoder(context);
  }
  return std::make_unique<YoloxDecoder>(context);
}

}  // namespace foveal
