// DETR and its descendants: each query has logits and a box, and nothing needs suppressing.

#include "tasks/task.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tasks/detection/mask_planes.h"
#include "tasks/detection/scored_boxes.h"

namespace foveal::tasks::detr {
namespace {

constexpr std::string_view kDetrOutputs =
    "decode.type detr needs logits [1,queries,classes] and boxes [1,queries,4]";

class DetrDecoder final : public ScoredBoxDecoder {
 public:
  DetrDecoder(const DecodeContext& context, const ExtrasPlan& masks)
      : ScoredBoxDecoder(context, kDetrOutputs, masks) {}

 private:
  void collect_row(std::int64_t row, const std::array<float, 4>& box,
                   std::span<const float> scores) override {
    // After a softmax, the last column is "no object", and a query has one class.
    const bool is_exclusive = options().multi_label == MultiLabel::no;
    scores = scores.first(scores.size() - (is_exclusive ? 1 : 0));
    const auto best = std::ranges::max_element(scores) - scores.begin();
    for (int class_id = 0; class_id < std::ssize(scores); ++class_id) {
      if (scores[class_id] > threshold() && (!is_exclusive || class_id == best)) {
        add(box, scores[class_id], class_id, row);
      }
    }
  }
};

/// On a frame that shows nothing, many queries are sure of a column for "no object". A column that
/// is spare, or a class's, stays below 0.
bool probes_show_no_object_column(Settler& settler, std::size_t index, std::int64_t columns) {
  bool shows = false;
  settler.probe_values(index, [&](const Shape& /*shape*/, std::span<const float> values) {
    const std::int64_t queries = std::ssize(values) / columns;
    std::int64_t empty = 0;
    for (std::int64_t query = 0; query < queries; ++query) {
      const std::span row = values.subspan(query * columns, columns);
      empty += row.back() > 0 && row.back() == std::ranges::max(row) ? 1 : 0;
    }
    return shows = 4 * empty > queries;
  });
  return shows;
}

void settle_no_object_column(Settler& settler, std::int64_t columns) {
  const std::size_t index = settler.options.facts.outputs[1];
  const Ending ending = settler.evidence.origin(index).ending;
  const std::int64_t labels = std::ssize(settler.labels);
  const bool is_rf_detr = settler.output(settler.options.facts.outputs[0]).name == "dets" &&
                          settler.output(index).name == "labels";
  if (ending == Ending::softmax || ending == Ending::sigmoid) {
    settler.decide(ending == Ending::sigmoid ? MultiLabel::yes : MultiLabel::no,
                   settler.by_graph());
  } else if (is_rf_detr) {
    settler.decide(MultiLabel::yes, "RF-DETR's convention");
  } else if (labels == columns) {
    const bool ends_in_background = named_background(settler.labels) == columns - 1;
    settler.decide(ends_in_background ? MultiLabel::no : MultiLabel::yes, kByLabels);
  } else if (labels == columns - 1 && probes_show_no_object_column(settler, index, columns)) {
    settler.decide(MultiLabel::no, kByProbe);
  } else if (labels == 0 || labels == columns - 1) {
    settler.fail_ambiguous(
        index,
        "its last column may stand for no object: set decode.activation to softmax (DETR, "
        "YOLOS) or sigmoid (Deformable DETR, RT-DETR, RF-DETR)");
  }
}

/// Chooses the outputs. A third one of [1,queries,H,W] holds each query's mask, as logits.
std::optional<std::size_t> take_masks(Settler& settler) {
  std::vector<std::size_t>& outputs = settler.options.facts.outputs =
      choose_outputs(settler.context(), 0);
  if (outputs.size() != 3 || settler.shape_of(outputs.back()).size() != 4) {
    return std::nullopt;
  }
  const std::size_t masks = outputs.back();
  outputs.pop_back();
  return masks;
}

MakeDecoder settle(Settler& settler) {
  const DecodeOptions& options = settler.options;
  const std::optional masks = take_masks(settler);
  const std::int64_t columns = settle_scored_boxes(settler, kDetrOutputs);
  const std::size_t logits = options.facts.outputs[1];
  settler.accept_keys({"multi_label"});
  // The last column needs no label: it stands for no object, or is spare as in RF-DETR.
  if (!settler.context().allows_classes(columns - 1)) {
    settler.context().require_classes(columns);
  }
  settler.reconcile_multi_label();
  if (options.multi_label == MultiLabel::automatic) {
    settle_no_object_column(settler, columns);
  }
  const bool is_exclusive = options.multi_label == MultiLabel::no;
  if (is_exclusive && named_background(settler.labels) != columns - 1) {
    settler.context().require_classes(columns - 1);
  }
  if (const std::string_view source = settler.shows_probabilities(logits); !source.empty()) {
    settler.decide(Activation::none, source);
  }
  settler.decide(is_exclusive ? Activation::softmax : Activation::sigmoid,
                 options.sources.at("multi_label"));
  settler.decide(BoxOrder::cxcywh, kByConvention);
  settle_unit(settler, options.facts.outputs[0], Coordinates::fractions);
  const Shape shape = settler.shape_of(logits);
  settler.options.facts.list_size = shape[shape.size() - 2];
  settle_list(settler, logits);
  if (!masks) {
    return decoder_of<DetrDecoder>(ExtrasPlan());
  }
  if (settler.shape_of(*masks)[1] != shape[shape.size() - 2]) {
    settler.fail_ambiguous(
        *masks,
        "it holds no mask for each query; choose the boxes and the logits with decode.outputs");
  }
  const float threshold = settler.shows_probabilities(*masks).empty() ? 0 : 0.5F;
  return decoder_of<DetrDecoder>(
      settle_mask_planes(settler, {*masks, MaskPlanes::Kind::over_input, threshold}));
}

}  // namespace

Task task() {
  return {.name = "detr",
          .settle = settle,
          .usual_score = 0.5F,
          .finds_only_boxes = true,
          .presets = {{"rf-detr", "RF-DETR, with its masks if it has them", R"(
[preprocess]
size = [560, 560]
fit = "stretch"
resize = "opencv-linear"
channels = "rgb"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "detr"
activation = "sigmoid"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::detr
