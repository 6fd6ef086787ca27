#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "decode/activation.h"
#include "decode/kinds.h"
#include "decode/outputs.h"

namespace foveal {
namespace {

/// Throws unless the shape is one row of scores.
std::int64_t count_scores(std::string_view name, const Shape& shape) {
  if (element_count(shape) == 0 ||
      std::ranges::count_if(shape, [](auto axis) { return axis > 1; }) > 1) {
    refuse_shape(name, shape, "decode.type classify needs [1,classes]");
  }
  return static_cast<std::int64_t>(element_count(shape));
}

/// One score with two labels is that of the second.
bool is_binary(std::int64_t scores, const std::vector<std::string>& labels) {
  return scores == 1 && labels.size() == 2;
}

class ClassifyDecoder final : public Decoder {
 public:
  explicit ClassifyDecoder(const DecodeContext& context)
      : context_(context), output_(context, context.options.facts.outputs[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& /*geometry*/,
              Result& result) override {
    const DecodeOptions& options = context_.options;
    output_.load(outputs);
    std::span<const float> values = output_.values();
    const std::int64_t count = count_scores(output_.name(), output_.tensor().shape);
    if (options.facts.has_probabilities) {
      output_.require_scores(values);
    }
    if (std::ranges::count(values, INFINITY) > 0) {
      fail(ErrorCode::runtime_failed,
           "the model's output '{}' holds an infinity; check the normalisation, and an f16 model "
           "for overflow",
           output_.name());
    }
    scores_.assign(values.begin(), values.end());
    activate(options.activation, scores_);
    if (is_binary(count, context_.labels)) {
      scores_ = {1 - scores_[0], scores_[0]};
      values = scores_;
    }
    context_.require_classes(std::ssize(scores_));

    // Ranked by the model's own values, which an activation can round to equal ones.
    ranking_.resize(scores_.size());
    std::iota(ranking_.begin(), ranking_.end(), 0);
    const auto top =
        std::span(ranking_).first(std::min<std::size_t>(options.top_k, ranking_.size()));
    std::ranges::partial_sort(ranking_, ranking_.begin() + std::ssize(top), {},
                              [&](int i) { return std::pair(-values[i], i); });
    for (const int class_id : top) {
      if (!options.score || scores_[class_id] > *options.score) {
        result.classes.push_back({class_id, context_.label(class_id), scores_[class_id]});
      }
    }
  }

 private:
  DecodeContext context_;
  FloatOutput output_;
  std::vector<float> scores_;
  std::vector<int> ranking_;
};

/// `source` says how the values are known to be logits.
void settle_class_logits(Settler& settler, std::size_t index, std::int64_t count,
                         std::string_view source) {
  const MultiLabel multi_label = settler.options.multi_label;
  if (is_binary(count, settler.labels) || multi_label == MultiLabel::yes) {
    return settler.decide(Activation::sigmoid, source);
  }
  if (count == 1) {
    settler.ask(index,
                "one value may be a logit or a measure: set decode.activation to sigmoid or none");
  }
  if (settler.evidence.limits_scores && multi_label == MultiLabel::automatic) {
    settler.ask(index,
                "holds logits. The verdict limits scores, as if each class had one of its own: "
                "set decode.activation to sigmoid if so, or to softmax");
  }
  settler.decide(Activation::softmax, source);
}

void settle_class_activation(Settler& settler, std::size_t index, std::int64_t count) {
  const Evidence& evidence = settler.evidence;
  const bool is_linear = evidence.origin(index).ending == Ending::linear;
  if (const std::string_view source = settler.shows_probabilities(index); !source.empty()) {
    return settler.decide(Activation::none, source);
  }
  // A compiler may have added the softmax that the original lacks.
  if (is_linear && !evidence.is_origin_borrowed) {
    return settle_class_logits(settler, index, count, settler.by_graph());
  }
  const ProbedValues probed = settler.probe_scores(index, count);
  if (probed == ProbedValues::distributions) {
    settler.decide(Activation::none, kByProbe);
    settler.decide(MultiLabel::no, kByProbe);
  } else if (is_linear || probed != ProbedValues::undecided) {
    settle_class_logits(settler, index, count, is_linear ? settler.by_graph() : kByProbe);
  } else {
    settler.ask(index,
                "its values may be logits or probabilities: set decode.activation to softmax, "
                "sigmoid or none");
  }
}

}  // namespace

void settle_classify(Settler& settler) {
  DecodeOptions& options = settler.options;
  settler.take({"score", "activation", "multi_label", "top_k"});
  options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = options.facts.outputs[0];
  const std::int64_t count = count_scores(settler.output(index).name, settler.shape_of(index));
  const bool has_two_labels = is_binary(count, settler.labels);
  settler.context().require_classes(has_two_labels ? 2 : count);
  settler.refuse_if(count == 1 && options.activation == Activation::softmax, "activation",
                    "must be sigmoid or none, since the softmax of one value is always 1");

  // With a stated `none`, the values may be measures of any size.
  const bool is_open = options.activation == Activation::automatic;
  if (is_open) {
    settle_class_activation(settler, index, count);
  }
  options.facts.has_probabilities =
      options.activation == Activation::none &&
      (is_open || has_two_labels || !settler.shows_probabilities(index).empty());
  if (has_two_labels) {
    settler.refuse_if(options.multi_label == MultiLabel::yes, "multi_label",
                      "cannot be true for one score that chooses between two labels");
    return settler.decide(MultiLabel::no, kByLabels);
  }
  settler.reconcile_multi_label();
  if (options.multi_label == MultiLabel::automatic) {
    const Ending ending = settler.evidence.origin(index).ending;
    // Where nothing tells, the verdict must not count on scores that add up to 1.
    settler.decide(ending == Ending::softmax ? MultiLabel::no : MultiLabel::yes,
                   ending == Ending::softmax || ending == Ending::sigmoid ? settler.by_graph()
                                                                          : "the default");
  }
}

std::unique_ptr<Decoder> make_classify_decoder(const DecodeContext& context) {
  return std::make_unique<ClassifyDecoder>(context);
}

}  // namespace foveal
