#include "tasks/detection/yolo_head.h"

#include <algorithm>
#include <vector>
#include "tasks/detection/split_head.h"
#include "tasks/detection/yolo_layout.h"
#include "tasks/detection/yolo_table.h"
#include "tasks/ultralytics.h"

namespace foveal {
namespace {

constexpr float kUltralyticsClassSpacing = 7680;

bool is_export(const Settler& settler, const YoloKind& kind) {
  return !settler.evidence.model.detects &&
         ultralytics_task_of(settler.evidence.model) == kind.task;
}

/// Takes what the metadata says of the one table.
void apply_metadata(Settler& settler, const YoloKind& kind, const Shape& shape) {
  const ModelInfo& model = settler.evidence.model;
  if (!is_export(settler, kind)) {
    settler.imply(metadata_value(model, "end2end") == "true" ? "layout = 'end-to-end'" : "",
                  kByMetadata);
    return;
  }
  if (is_rt_detr(model)) {
    // Older exports have a score for each class, and none of their boxes is suppressed either.
    const bool has_scores = !shape.empty() && shape.back() > 0 && shape.back() != 6;
    settler.imply("boxes = 'cxcywh'\ncoordinates = 'fractions'", kByMetadata);
    settler.imply(has_scores ? "layout = 'v8-transposed'\niou = 1" : "layout = 'end-to-end'",
                  kByMetadata);
    return;
  }
  const ExportedHead head = exported_head(settler.evidence);
  settler.decide(head.in_fractions ? Coordinates::fractions : Coordinates::pixels, kByMetadata);
  // Before there was this key, YOLOv10's lists were exported without one.
  if (head.is_list || !metadata_value(model, "end2end").empty() || kind.extras.values > 0) {
    settler.decide(head.is_list ? OutputLayout::end_to_end : OutputLayout::v8, kByMetadata);
  }
  settler.options.facts.score_floor = head.score_floor;
  settler.options.facts.class_spacing = kind.task == "obb" ? 0 : kUltralyticsClassSpacing;
}

}  // namespace

bool begin_yolo(Settler& settler, const YoloKind& kind) {
  const DecodeOptions& options = settler.options;
  const std::vector<std::size_t>& head = options.facts.outputs;
  if (!settler.evidence.model.detects && head.size() == 1 &&
      settler.output(head[0]).shape.size() <= 3) {
    apply_metadata(settler, kind, settler.output(head[0]).shape);
  }
  settle_detector(settler);
  settler.accept_keys({"layout"});
  settler.refuse_if(options.layout >= OutputLayout::nchw, "layout",
                    "must be v5, v7, v8, v8-transposed, end-to-end or split for a YOLO");
  // The extras of all strides may share one output.
  const auto maps =
      std::ranges::count(head, 4U, [&](std::size_t i) { return settler.output(i).shape.size(); });
  if (maps > 1 && maps + (kind.extras.values > 0 ? 1 : 0) >= std::ssize(head)) {
    settler.decide(OutputLayout::split, kByShape);
  }
  return options.layout == OutputLayout::split;
}

MakeDecoder settle_yolo_table(Settler& settler, const YoloKind& kind) {
  DecodeOptions& options = settler.options;
  require_output_count(settler.context(), options.facts.outputs.size(), 1);
  const std::size_t index = options.facts.outputs[0];
  settler.accept_keys({"boxes"});
  settle_yolo_layout(settler, index, kind.extras.values);
  settler.decide(Activation::none, kByConvention);
  options.facts.joins_boxes_and_scores = true;
  options.facts.can_split_head = kind.extras.values == 0;
  if (options.layout == OutputLayout::end_to_end || options.layout == OutputLayout::v7) {
    settler.decide(kind.listed_boxes, kByConvention);
    settle_listed_rows(settler, index, /*is_padded=*/is_export(settler, kind));
  }
  settler.decide(BoxOrder::cxcywh, kByConvention);
  settle_unit(settler, index, Coordinates::pixels,
              [&](const Shape& shape, std::span<const float> values) {
                std::vector boxes = table_boxes(shape, values, options.layout, kind.extras.values);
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
  return decoder_of<YoloTableDecoder>(kind.extras);
}

MakeDecoder settle_yolo(Settler& settler, const YoloKind& kind) {
  return begin_yolo(settler, kind) ? settle_split_head(settler, kind.extras)
                                   : settle_yolo_table(settler, kind);
}

}  // namespace foveal
