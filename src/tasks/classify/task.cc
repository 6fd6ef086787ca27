#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "tasks/activation.h"
#include "tasks/outputs.h"

namespace foveal::tasks::classify {
namespace {

struct ClassifyOptions {
  int top_k = 5;
};

const Table<ClassifyOptions>& own_table() {
  static const Table<ClassifyOptions> table({Table<ClassifyOptions>::key<&ClassifyOptions::top_k>(
      "decode.top_k", values::whole(1, kMaxSide), "Classify: how many classes to report.")});
  return table;
}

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
  ClassifyDecoder(const DecodeContext& context, int top_k)
      : context_(context), top_k_(top_k), output_(context, context.options.facts.outputs[0]) {}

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
    const auto top = std::span(ranking_).first(std::min<std::size_t>(top_k_, ranking_.size()));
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
  int top_k_;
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
    settler.fail_ambiguous(
        index, "one value may be a logit or a measure: set decode.activation to sigmoid or none");
  }
  if (settler.evidence.limits_scores && multi_label == MultiLabel::automatic) {
    settler.fail_ambiguous(
        index,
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
    settler.fail_ambiguous(
        index,
        "its values may be logits or probabilities: set decode.activation to softmax, "
        "sigmoid or none");
  }
}

void settle_scores(Settler& settler) {
  DecodeOptions& options = settler.options;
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

MakeDecoder settle(Settler& settler) {
  settler.declare_field("classes");
  settler.accept_keys({"score", "activation", "multi_label", "top_k"});
  settle_scores(settler);
  const int top_k = settler.read(own_table()).top_k;
  settler.max_rows = top_k;
  return decoder_of<ClassifyDecoder>(top_k);
}

}  // namespace

Task task() {
  return {.name = "classify",
          .settle = settle,
          .usual_score = 0,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .ultralytics_task = "classify",
          .presets = {
              {"torchvision",
               "Resize(256), CenterCrop(224) and ImageNet's Normalize on a Pillow image", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 0.875
resize = "pillow-bilinear"
channels = "rgb"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "classify"
)"},

              {"timm", "timm's evaluation transform", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 0.875
resize = "pillow-bicubic"
channels = "rgb"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "classify"
)"},

              {"ultralytics-classify", "Ultralytics' transform for its classifiers", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 1
resize = "pillow-bilinear"
channels = "rgb"
divisor = 255
[decode]
type = "classify"
)"},

              {"tflite", "Stretched RGB from -1 to 1; a quantised input gets the pixel bytes", R"(
[preprocess]
size = [224, 224]
fit = "stretch"
resize = "opencv-linear"
channels = "rgb"
divisor = 127.5
mean = 1
quantize = "pixels"
[decode]
type = "classify"
)"},
          }};
}

}  // namespace foveal::tasks::classify
