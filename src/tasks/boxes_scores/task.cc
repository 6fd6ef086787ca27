#include "tasks/task.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tasks/detection/scored_boxes.h"

namespace foveal::tasks::boxes_scores {
namespace {

constexpr std::string_view kBoxesAndScores =
    "decode.type boxes-scores needs boxes [1,N,4] and scores [1,N,classes]";

class BoxesScoresDecoder final : public ScoredBoxDecoder {
 public:
  explicit BoxesScoresDecoder(const DecodeContext& context)
      : ScoredBoxDecoder(context, kBoxesAndScores) {}

 private:
  void collect_row(std::int64_t /*row*/, const std::array<float, 4>& box,
                   std::span<const float> scores) override {
    for (int class_id = 0; class_id < std::ssize(scores); ++class_id) {
      if (scores[class_id] > threshold() && class_id != options().background) {
        add(box, scores[class_id], class_id);
      }
    }
  }
};

/// Where each box's scores add up to 1, one class must stand for nothing. It is 0 in SSD.
void settle_box_background(Settler& settler, std::size_t index, std::int64_t classes) {
  const auto decide = [&](bool adds_up, std::string_view source) {
    if (adds_up && classes > 1 && settler.evidence.is_judged && !settler.labels.empty()) {
      settler.fail_ambiguous(
          index,
          "its scores add up to 1, but no label is named background: set decode.background "
          "to the number of the class that stands for nothing, or to none");
    }
    settler.decide_background(adds_up && classes > 1 ? 0 : DecodeOptions::kNoBackground, source);
  };
  const Activation activation = settler.options.activation;
  const Ending ending = settler.evidence.origin(index).ending;
  if (const std::optional named = named_background(settler.labels)) {
    settler.decide_background(*named, kByLabels);
  } else if (activation != Activation::none) {
    decide(activation == Activation::softmax, "the activation");
  } else if (ending == Ending::softmax || ending == Ending::sigmoid) {
    decide(ending == Ending::softmax, settler.by_graph());
  } else {
    decide(settler.probe_scores(index, classes) == ProbedValues::distributions, kByProbe);
  }
}

MakeDecoder settle(Settler& settler) {
  const DecodeOptions& options = settler.options;
  settler.options.facts.outputs = choose_outputs(settler.context(), 2);
  const std::int64_t classes = settle_scored_boxes(settler, kBoxesAndScores);
  const std::size_t scores = options.facts.outputs[1];
  settler.accept_keys({"background"});
  settler.context().require_classes(classes);
  settler.require_background_below(classes);
  if (options.activation == Activation::automatic) {
    if (settler.evidence.origin(scores).ending == Ending::linear) {
      settler.fail_ambiguous(scores, "holds logits: set decode.activation to softmax or sigmoid");
    }
    const std::string_view source = settler.shows_probabilities(scores);
    settler.decide(Activation::none, source.empty() ? kByConvention : source);
  }
  if (!options.background) {
    settle_box_background(settler, scores, classes);
  }
  settler.decide(BoxOrder::xyxy, kByConvention);
  settle_unit(settler, options.facts.outputs[0], Coordinates::pixels);
  return decoder_of<BoxesScoresDecoder>();
}

}  // namespace

Task task() { return {.name = "boxes-scores", .settle = settle, .finds_only_boxes = true}; }

}  // namespace foveal::tasks::boxes_scores
