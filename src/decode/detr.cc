// DETR and its descendants: each query has logits and a box, and nothing needs suppressing.

#include <algorithm>

#include "core/fail.h"
#include "decode/activation.h"
#include "decode/candidates.h"
#include "decode/kinds.h"
#include "decode/outputs.h"

namespace foveal {
namespace {

constexpr std::string_view kDetrOutputs =
    "decode.type detr needs logits [1,queries,classes] and boxes [1,queries,4]";

class DetrDecoder final : public Decoder {
 public:
  DetrDecoder(const DecodeContext& context, const std::vector<std::size_t>& order)
      : context_(context),
        boxes_(context, order[0]),
        logits_(context, order[1]),
        candidates_(context) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    boxes_.load(outputs);
    logits_.load(outputs);
    const std::int64_t queries = logits_.axes(2, kDetrOutputs)[0];
    const std::int64_t columns = logits_.axes(2, kDetrOutputs)[1];
    if (!std::ranges::equal(boxes_.axes(2, kDetrOutputs), Shape{queries, 4}) || columns == 0) {
      boxes_.refuse(
          fmt::format("{}, and the logits are [1,{},{}]", kDetrOutputs, queries, columns));
    }
    const Activation activation = activation_for(columns);
    // After a softmax, the last column is "no object", and a query has one class.
    const bool exclusive = activation == Activation::softmax;
    const std::int64_t classes = exclusive ? columns - 1 : columns;
    context_.require_classes(classes);

    candidates_.clear();
    const float threshold = context_.options.threshold();
    for (std::int64_t query = 0; query < queries; ++query) {
      const auto logits = logits_.values().subspan(query * columns, columns);
      scores_.assign(logits.begin(), logits.end());
      activate(activation, scores_);
      scores_.resize(classes);
      const auto best = std::ranges::max_element(scores_) - scores_.begin();
      const float* box = &boxes_.values()[4 * query];
      for (int class_id = 0; class_id < classes; ++class_id) {
        if (scores_[class_id] > threshold && (!exclusive || class_id == best)) {
          candidates_.add(to_corners({box[0], box[1], box[2], box[3]}, BoxOrder::cxcywh),
                          scores_[class_id], class_id);
        }
      }
    }
    candidates_.finish(geometry, false, result);
  }

 private:
  [[nodiscard]] Activation activation_for(std::int64_t columns) const {
    if (context_.options.activation != Activation::automatic) {
      return context_.options.activation;
    }
    if (context_.labels.empty()) {
      logits_.refuse(
          "only labels tell whether its last column is a class; set model.labels, or "
          "decode.activation to softmax (DETR, YOLOS) or sigmoid (Deformable DETR, RT-DETR)");
    }
    return std::ssize(context_.labels) == columns ? Activation::sigmoid : Activation::softmax;
  }

  DecodeContext context_;
  FloatOutput boxes_;
  FloatOutput logits_;
  Candidates candidates_;
  std::vector<float> scores_;
};

}  // namespace

std::unique_ptr<Decoder> make_detr_decoder(const DecodeContext& context) {
  return std::make_unique<DetrDecoder>(context, boxes_then_scores(context));
}

}  // namespace foveal
