#include "tasks/detection/scored_boxes.h"

#include "core/fail.h"
#include "tasks/activation.h"

namespace foveal {

void ScoredBoxDecoder::collect(std::span<const TensorView> outputs, Size /*input*/) {
  boxes_.load(outputs);
  scores_.load(outputs);
  const std::int64_t count = scores_.axes(2, expected_)[0];
  const std::int64_t columns = scores_.axes(2, expected_)[1];
  if (std::ssize(boxes_.values()) != 4 * count || boxes_.tensor().shape.empty() ||
      boxes_.tensor().shape.back() != 4 || columns == 0) {
    boxes_.refuse(fmt::format("{}, and the scores are [1,{},{}]", expected_, count, columns));
  }
  if (options().activation == Activation::none) {
    scores_.require_scores(scores_.values());
  }
  for (std::int64_t i = 0; i < count; ++i) {
    const auto scores = scores_.values().subspan(i * columns, columns);
    row_.assign(scores.begin(), scores.end());
    activate(options().activation, row_);
    const float* box = &boxes_.values()[4 * i];
    collect_row(i, {box[0], box[1], box[2], box[3]}, row_);
  }
}

std::int64_t settle_scored_boxes(Settler& settler, std::string_view expected) {
  settle_detector(settler, /*may_softmax=*/true);
  settler.accept_keys({"boxes"});
  settler.options.facts.outputs =
      boxes_then_scores(settler.context(), settler.options.facts.outputs);
  const std::size_t scores = settler.options.facts.outputs[1];
  const Shape shape = settler.shape_of(scores);
  if (!last_axes(shape, 2) || shape.back() == 0) {
    refuse_shape(settler.output(scores).name, shape, expected);
  }
  return shape.back();
}

}  // namespace foveal
