#include "tasks/task.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/fail.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/detection/yolo_table.h"
#include "tasks/outputs.h"
#include "tasks/ultralytics.h"
#include "tasks/yolo/layout.h"
#include "tasks/yolo/split_head.h"

namespace foveal::tasks::yolo {
namespace {

struct YoloOptions {
  std::vector<float> anchors;
};

const Table<YoloOptions>& own_table() {
  const auto assign = [](const Entry& entry, YoloOptions& options) {
    const std::vector sides =
        values::Numbers{values::kPositive}.read(entry).value_or(std::vector<double>());
    options.anchors.assign(sides.begin(), sides.end());
    return !sides.empty() || values::read_word(entry) == "auto";
  };
  static const Table<YoloOptions> table({Table<YoloOptions>::custom<&YoloOptions::anchors>(
      "decode.anchors", "auto, or a list of positive numbers",
      "A split YOLOv5: each anchor's width and height, from the finest stride on.", assign)});
  return table;
}

/// Takes what the metadata says of the one output. Returns whether a list is known to be padded to
/// one length.
bool apply_metadata(Settler& settler) {
  const ModelInfo& model = settler.evidence.model;
  if (model.detects || model.outputs.size() != 1 || model.outputs[0].shape.size() > 3) {
    return false;
  }
  if (ultralytics_task_of(model) != "detect") {
    settler.imply(metadata_value(model, "end2end") == "true" ? "layout = 'end-to-end'" : "",
                  kByMetadata);
    return false;
  }
  if (is_rt_detr(model)) {
    // Older exports have a score for each class, and none of their boxes is suppressed either.
    const Shape& shape = model.outputs[0].shape;
    const bool has_scores = !shape.empty() && shape.back() > 0 && shape.back() != 6;
    settler.imply("boxes = 'cxcywh'\ncoordinates = 'fractions'", kByMetadata);
    settler.imply(has_scores ? "layout = 'v8-transposed'\niou = 1" : "layout = 'end-to-end'",
                  kByMetadata);
    return true;
  }
  const ExportedHead head = exported_head(settler.evidence);
  settler.decide(head.in_fractions ? Coordinates::fractions : Coordinates::pixels, kByMetadata);
  // Before there was this key, YOLOv10's lists were exported without one.
  if (head.is_list || !metadata_value(model, "end2end").empty()) {
    settler.decide(head.is_list ? OutputLayout::end_to_end : OutputLayout::v8, kByMetadata);
  }
  settler.options.facts.score_floor = head.score_floor;
  return true;
}

/// Training fits them to the data, and the file does not keep them.
void require_anchors(Settler& settler, const GridHead& head) {
  const std::int64_t channels = grid_channels(settler, head);
  if (head.anchors.empty()) {
    settler.fail_ambiguous(
        head.maps[0].output,
        "such maps need the anchors that the model was trained with: set decode.anchors to "
        "their widths and heights, which for YOLOv5 on COCO are [10,13, 16,30, 33,23, "
        "30,61, 62,45, 59,119, 116,90, 156,198, 373,326]; or for a YOLOX, use its preset");
  }
  const std::size_t strides = head.maps.size();
  settler.refuse_if(
      head.anchors.size() % (2 * strides) != 0, "anchors",
      fmt::format("must have as many widths and heights for each of the {} strides", strides));
  const std::int64_t count = head.anchors.size() / 2 / strides;
  settler.refuse_if(channels % count != 0 || channels / count <= kFirstClass, "anchors",
                    fmt::format("has {0} for each stride, but {1} channels are not {0}*(5+classes)",
                                count, channels));
}

MakeDecoder settle_maps(Settler& settler) {
  settler.decide(OutputLayout::split, kByShape);
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  std::optional head = find_grid_head(settler);
  if (!head) {
    return settle_split_head(settler);
  }
  settler.accept_keys({"anchors"});
  head->anchors = settler.read(own_table()).anchors;
  require_anchors(settler, *head);
  settle_map_activation(settler, head->maps[0].output);
  return settle_grid_head(settler, *head);
}

MakeDecoder settle(Settler& settler) {
  DecodeOptions& options = settler.options;
  const bool is_padded = apply_metadata(settler);
  settle_detector(settler);
  settler.accept_keys({"layout"});
  settler.refuse_if(options.layout >= OutputLayout::nchw, "layout",
                    "must be v5, v7, v8, v8-transposed, end-to-end or split for a YOLO");
  if (is_split_head(settler.context())) {
    return settle_maps(settler);
  }
  settler.accept_keys({"boxes"});
  options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = options.facts.outputs[0];
  settle_yolo_layout(settler, index);
  settler.decide(Activation::none, kByConvention);
  options.facts.joins_boxes_and_scores = options.facts.can_split_head = true;
  if (options.layout == OutputLayout::end_to_end || options.layout == OutputLayout::v7) {
    settle_table_list(settler, index, is_padded);
  }
  settler.decide(BoxOrder::cxcywh, kByConvention);
  settle_unit(settler, index, Coordinates::pixels,
              [&](const Shape& shape, std::span<const float> values) {
                std::vector boxes = table_boxes(shape, values, options.layout);
                const auto has_negative = [](const auto& box) { return std::ranges::min(box) < 0; };
                if (options.layout == OutputLayout::v5 &&
                    4 * std::ranges::count_if(boxes, has_negative) > std::ssize(boxes) &&
                    options.boxes == BoxOrder::cxcywh) {
                  settler.fail_ambiguous(
                      index,
                      "many of its centres and sizes are negative, as before YOLOX's box "
                      "decoding: set decode.type to yolox");
                }
                return boxes;
              });
  return decoder_of<YoloTableDecoder>();
}

}  // namespace

Task task() {
  return {
      .name = "yolo",
      .settle = settle,
      .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
      .ultralytics_task = "detect",
      .finds_only_boxes = true,
      .presets = {
          {"ultralytics", "Ultralytics' LetterBox, for YOLOv5, v8, 11 and end-to-end detectors", R"(
[preprocess]
size = [640, 640]
fit = "letterbox"
anchor = "center"
rounding = "even"
gain = "each-axis"
pad = 114
resize = "opencv-linear"
channels = "rgb"
divisor = 255
[decode]
type = "yolo"
score = 0.25
iou = 0.7
)"},
      }};
}

}  // namespace foveal::tasks::yolo
