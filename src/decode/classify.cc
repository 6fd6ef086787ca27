#include <algorithm>
#include <numeric>

#include "decode/activation.h"
#include "decode/kinds.h"
#include "decode/outputs.h"

namespace foveal {
namespace {

class ClassifyDecoder final : public Decoder {
 public:
  explicit ClassifyDecoder(const DecodeContext& context)
      : context_(context), output_(context, choose_outputs(context, 1)[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& /*geometry*/,
              Result& result) override {
    output_.load(outputs);
    scores_.assign(output_.values().begin(), output_.values().end());
    if (scores_.empty() ||
        std::ranges::count_if(output_.tensor().shape, [](auto axis) { return axis > 1; }) > 1) {
      output_.refuse("decode.type classify needs [1,classes]");
    }
    context_.require_classes(std::ssize(scores_));
    activate(activation(), scores_);

    // Ranked by the model's own values, which an activation can round to equal ones.
    const std::span<const float> values = output_.values();
    ranking_.resize(scores_.size());
    std::iota(ranking_.begin(), ranking_.end(), 0);
    const auto top =
        std::span(ranking_).first(std::min<std::size_t>(context_.options.top_k, ranking_.size()));
    std::ranges::partial_sort(ranking_, ranking_.begin() + std::ssize(top), {},
                              [&](int i) { return std::pair(-values[i], i); });
    for (const int class_id : top) {
      if (!context_.options.score || scores_[class_id] > *context_.options.score) {
        result.classes.push_back({class_id, context_.label(class_id), scores_[class_id]});
      }
    }
  }

 private:
  [[nodiscard]] Activation activation() const {
    if (context_.options.activation != Activation::automatic) {
      return context_.options.activation;
    }
    if (scores_.size() == 1) {
      output_.refuse(
          "one value may be a logit or a probability: set decode.activation to sigmoid "
          "or none");
    }
    return is_distribution(scores_, output_.tensor()) ? Activation::none : Activation::softmax;
  }

  DecodeContext context_;
  FloatOutput output_;
  std::vector<float> scores_;
  std::vector<int> ranking_;
};

}  // namespace

std::unique_ptr<Decoder> make_classify_decoder(const DecodeContext& context) {
  return std::make_unique<ClassifyDecoder>(context);
}

}  // namespace foveal
