#include "tasks/task.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/fail.h"
#include "core/memory.h"
#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/outputs.h"

namespace foveal::tasks::yolox {
namespace {

struct YoloxOptions {
  std::vector<int> strides{8, 16, 32};
};

const Table<YoloxOptions>& own_table() {
  static const Table<YoloxOptions> table({Table<YoloxOptions>::key<&YoloxOptions::strides>(
      "decode.strides", values::Numbers{values::whole(1, 1024)}, "YOLOX: its grids' strides.")});
  return table;
}

/// Each row is a grid cell's offset, the logarithm of a size in cells, objectness, and classes.
class YoloxDecoder final : public BoxDecoder {
 public:
  YoloxDecoder(const DecodeContext& context, std::vector<int> strides)
      : BoxDecoder(context),
        strides_(std::move(strides)),
        output_(context, context.options.facts.outputs[0]),
        least_(before_activation(context.options.activation, threshold())) {}

 private:
  void collect(std::span<const TensorView> outputs, Size input) override {
    output_.load(outputs);
    const std::int64_t cells = count_cells(input, strides_);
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
    for (const int stride : strides_) {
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

  std::vector<int> strides_;
  FloatOutput output_;
  /// The threshold before the activation.
  float least_;
};

/// Read as a YOLOX's, a YOLOv5's maps would give wrong boxes with good scores.
void refuse_anchored_maps(Settler& settler, std::size_t index, std::int64_t channels) {
  const bool may_be_anchored = channels % 3 == 0 && channels / 3 > kFirstClass;
  if (!may_be_anchored || !settler.labels.empty()) {
    return;
  }
  // A YOLOX's offsets and logarithms of sizes do not keep to that range.
  if (!settler.shows_probabilities(index).empty() ||
      are_scores(settler.probe().outputs[index].to_floats())) {
    settler.fail_ambiguous(
        index,
        "all its values are from 0 to 1, as a YOLOv5's are: set decode.type to yolo, or "
        "for a YOLOX set model.labels");
  }
}

/// YOLOX's preset has BGR, but the usual source of a YOLOX that ends in maps feeds it RGB.
void require_known_channels(const Evidence& evidence) {
  if (evidence.assumes_bgr) {
    fail(ErrorCode::bad_recipe,
         "this YOLOX ends before its box decoding, as Rockchip's does, and nothing tells the order "
         "of its colours: set preprocess.channels to rgb for one from Rockchip's model zoo, or to "
         "bgr as in YOLOX's own training");
  }
}

MakeDecoder settle_maps(Settler& settler, const GridHead& head, std::span<const int> strides) {
  settler.accept_keys({"layout"});
  settler.decide(OutputLayout::split, kByShape);
  settler.refuse_if(settler.is_stated("strides") &&
                        !std::ranges::equal(strides, head.maps, {}, {}, &GridMap::stride),
                    "strides", "are not those of the model's maps");
  refuse_anchored_maps(settler, head.maps[0].output, grid_channels(settler, head));
  MakeDecoder make = settle_grid_head(settler, head);
  require_known_channels(settler.evidence);
  return make;
}

MakeDecoder settle(Settler& settler) {
  const std::vector<int> strides = settler.read(own_table()).strides;
  settle_detector(settler);
  settler.accept_keys({"strides"});
  settler.decide(Activation::none, kByConvention);
  if (is_split_head(settler.context())) {
    settler.options.facts.outputs = choose_outputs(settler.context(), 0);
    if (const std::optional head = find_grid_head(settler)) {
      return settle_maps(settler, *head, strides);
    }
  }
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  settler.options.facts.joins_boxes_and_scores = true;
  settle_grid_boxes(settler, BoxOrder::cxcywh);
  return decoder_of<YoloxDecoder>(strides);
}

}  // namespace

Task task() {
  return {.name = "yolox",
          .settle = settle,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .finds_only_boxes = true,
          .presets = {
              {"yolox", "YOLOX's own: BGR from 0 to 255, padded at the right and the bottom", R"(
[preprocess]
size = [416, 416]
fit = "letterbox"
anchor = "top-left"
rounding = "down"
pad = 114
resize = "opencv-linear"
channels = "bgr"
[decode]
type = "yolox"
score = 0.3
iou = 0.45
)"},
          }};
}

}  // namespace foveal::tasks::yolox
