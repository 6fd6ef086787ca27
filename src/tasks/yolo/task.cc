#include "tasks/task.h"

#include <cstdint>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/detection/split_head.h"
#include "tasks/detection/yolo_head.h"
#include "tasks/outputs.h"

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
  std::optional head = find_grid_head(settler);
  if (!head) {
    return settle_split_head(settler, {});
  }
  settler.accept_keys({"anchors"});
  head->anchors = settler.read(own_table()).anchors;
  require_anchors(settler, *head);
  settle_map_activation(settler, head->maps[0].output);
  return settle_grid_head(settler, *head);
}

MakeDecoder settle(Settler& settler) {
  const YoloKind kind{"detect"};
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  return begin_yolo(settler, kind) ? settle_maps(settler) : settle_yolo_table(settler, kind);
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
