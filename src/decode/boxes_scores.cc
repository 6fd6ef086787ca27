#include <algorithm>

#include "core/fail.h"
#include "decode/activation.h"
#include "decode/candidates.h"
#include "decode/kinds.h"
#include "decode/outputs.h"

namespace foveal {
namespace {

constexpr std::string_view kExpected =
    "decode.type boxes-scores needs boxes [1,N,4] and scores [1,N,classes]";

class BoxesScoresDecoder final : public Decoder {
 public:
  BoxesScoresDecoder(const DecodeContext& context, const std::vector<std::size_t>& order)
      : context_(context),
        boxes_(context, order[0]),
        scores_(context, order[1]),
        candidates_(context),
        background_(context.options.background ? context.options.background
                                               : named_background(context.labels)) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    boxes_.load(outputs);
    scores_.load(outputs);
    const std::int64_t count = scores_.axes(2, kExpected)[0];
    const std::int64_t classes = scores_.axes(2, kExpected)[1];
    if (std::ssize(boxes_.values()) != 4 * count || boxes_.tensor().shape.empty() ||
        boxes_.tensor().shape.back() != 4 || classes == 0) {
      boxes_.refuse(fmt::format("{}, and the scores are [1,{},{}]", kExpected, count, classes));
    }
    context_.require_classes(classes);

    candidates_.clear();
    const int background = background_ ? *background_ : implied_background(count, classes);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto scores = scores_.values().subspan(i * classes, classes);
      row_.assign(scores.begin(), scores.end());
      activate(context_.options.activation, row_);
      const float* box = &boxes_.values()[4 * i];
      for (int class_id = 0; class_id < classes; ++class_id) {
        if (class_id != background && row_[class_id] > candidates_.threshold()) {
          candidates_.add(to_corners({box[0], box[1], box[2], box[3]}, context_.options.boxes),
                          checked(row_[class_id]), class_id);
        }
      }
    }
    candidates_.finish(geometry, true, result);
  }

 private:
  /// Where every box's scores add up to 1, one class must stand for "nothing". It is 0 in SSD.
  [[nodiscard]] int implied_background(std::int64_t count, std::int64_t classes) const {
    for (std::int64_t i = 0; i < count && context_.options.activation != Activation::softmax; ++i) {
      if (!is_distribution(scores_.values().subspan(i * classes, classes), scores_.tensor())) {
        return DecodeOptions::kNoBackground;
      }
    }
    return classes > 1 ? 0 : DecodeOptions::kNoBackground;
  }

  [[nodiscard]] float checked(float score) const {
    if (score > 1.001F && context_.options.activation == Activation::automatic) {
      scores_.refuse("it holds logits: set decode.activation to softmax or sigmoid");
    }
    return score;
  }

  DecodeContext context_;
  FloatOutput boxes_;
  FloatOutput scores_;
  Candidates candidates_;
  std::optional<int> background_;
  std::vector<float> row_;
};

}  // namespace

std::unique_ptr<Decoder> make_boxes_scores_decoder(const DecodeContext& context) {
  return std::make_unique<BoxesScoresDecoder>(context, boxes_then_scores(context));
}

}  // namespace foveal
