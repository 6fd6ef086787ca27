// One line of text from a CTC head, as in PP-OCR's recogniser.

#include "tasks/task.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/text.h"
#include "io/unicode.h"
#include "ops/cpu/scores.h"
#include "tasks/activation.h"
#include "tasks/outputs.h"

namespace foveal::tasks::text {
namespace {

constexpr std::string_view kStepsOutput =
    "decode.type text needs [1,steps,classes], where class 0 is the blank";

/// A symbol for each class but the blank.
using Alphabet = std::vector<std::string>;

Alphabet alphabet_in(const ModelInfo& model) {
  Alphabet symbols;
  const auto noted = model.metadata.find("character");
  std::istringstream lines(noted != model.metadata.end() ? normalize_text(mend_utf8(noted->second))
                                                         : "");
  for (std::string line; std::getline(lines, line);) {
    symbols.push_back(line);
  }
  return symbols;
}

class TextDecoder final : public Decoder {
 public:
  TextDecoder(const DecodeContext& context, Alphabet alphabet)
      : options_(context.options),
        alphabet_(std::move(alphabet)),
        output_(context, context.options.facts.outputs[0]),
        highest_(alphabet_.size() + 1) {}

  void decode(std::span<const TensorView> outputs, const Geometry& /*geometry*/,
              Result& result) override {
    output_.load(outputs);
    const std::span axes = output_.axes(2, kStepsOutput);
    if (axes[1] != std::ssize(alphabet_) + 1) {
      output_.refuse(kStepsOutput);
    }
    std::string text;
    float sum = 0;
    int count = 0;
    for (std::int64_t step = 0, previous = 0; step < axes[0]; ++step) {
      const std::span scores = scores_at(output_.values().subspan(step * axes[1], axes[1]));
      const std::array range = ops::raise_to(scores, highest_);
      output_.require_scores(range);
      const float score = range[1];
      const std::int64_t best = std::ranges::find(scores, score) - scores.begin();
      if (std::exchange(previous, best) != best && best > 0) {
        text += alphabet_[best - 1];
        sum += score;
        ++count;
      }
    }
    result.text_score = count > 0 ? sum / static_cast<float>(count) : 0;
    result.text = result.text_score > options_.threshold() ? trim(text) : "";
  }

 private:
  std::span<const float> scores_at(std::span<const float> values) {
    if (options_.activation == Activation::none) {
      return values;
    }
    activated_.assign(values.begin(), values.end());
    activate(options_.activation, activated_);
    return activated_;
  }

  const DecodeOptions& options_;
  Alphabet alphabet_;
  FloatOutput output_;
  std::vector<float> activated_;
  /// Only for `raise_to` to write in.
  std::vector<float> highest_;
};

void settle_activation(Settler& settler, std::size_t index, std::int64_t classes) {
  if (const std::string_view source = settler.shows_probabilities(index); !source.empty()) {
    settler.decide(Activation::none, source);
  }
  if (settler.options.activation == Activation::automatic) {
    const ProbedValues probed = settler.probe_scores(index, classes);
    if (probed == ProbedValues::undecided) {
      settler.fail_ambiguous(index,
                             "may hold scores or logits; set decode.activation to none or softmax");
    }
    settler.decide(probed == ProbedValues::distributions ? Activation::none : Activation::softmax,
                   kByProbe);
  }
  settler.refuse_if(settler.options.activation == Activation::sigmoid, "activation",
                    "must be none or softmax for text");
}

MakeDecoder settle(Settler& settler) {
  settler.accept_keys({"score", "activation"});
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = settler.options.facts.outputs[0];
  const Shape& declared = settler.output(index).shape;
  const Shape shape =
      declared.size() == 3 && declared.back() > 0 ? declared : settler.shape_of(index);
  if (shape.size() != 3) {
    refuse_shape(settler.output(index).name, shape, kStepsOutput);
  }
  const std::int64_t classes = shape.back();
  Alphabet alphabet = std::exchange(settler.labels, {});
  alphabet = alphabet.empty() ? alphabet_in(settler.evidence.model) : alphabet;
  // PP-OCR adds a space to its list of characters.
  if (!alphabet.empty() && std::ssize(alphabet) == classes - 2) {
    alphabet.emplace_back(" ");
  }
  if (std::ssize(alphabet) != classes - 1) {
    fail(ErrorCode::bad_recipe,
         "the model's output has {} classes beside the blank, and its alphabet {}; set "
         "model.labels to the characters that it was trained with",
         classes - 1, counted(alphabet.size(), "character"));
  }
  settle_activation(settler, index, classes);
  settler.declare_field("text");
  return decoder_of<TextDecoder>(alphabet);
}

}  // namespace

Task task() {
  return {.name = "text",
          .settle = settle,
          .usual_score = 0.5F,
          .presets = {{"ppocr-rec", "PP-OCR's reader of one line, from version 3 on", R"(
[preprocess]
size = [2048, 48]
fit = "line"
stride = 16
pad = 128
resize = "opencv-linear"
channels = "bgr"
divisor = 255
mean = 0.5
std = 0.5
[decode]
type = "text"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::text
