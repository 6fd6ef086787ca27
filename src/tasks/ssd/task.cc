#include "tasks/task.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/tensors.h"
#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/outputs.h"

namespace foveal::tasks::ssd {
namespace {

enum Role { kBoxes, kClasses, kScores, kCount };

/// The index of the output with each role. Classes and scores have one shape, and TensorFlow 2's
/// names mean nothing, so the place of the boxes tells which converter's order it is.
std::vector<std::size_t> find_roles(const DecodeContext& context) {
  std::vector<std::size_t> chosen = choose_outputs(context, 4);
  if (!context.options.outputs.empty()) {
    return chosen;
  }
  const auto has_ranks = [&](const std::array<std::size_t, 4>& ranks) {
    return std::ranges::equal(context.outputs, ranks, {},
                              [](const TensorInfo& output) { return output.shape.size(); });
  };
  if (has_ranks({3, 2, 2, 1})) {
    return {0, 1, 2, 3};
  }
  if (has_ranks({2, 3, 1, 2})) {
    return {1, 3, 0, 2};
  }
  fail(ErrorCode::bad_recipe,
       "the model's outputs are in the order of neither TensorFlow 1's SSD nor 2's; set "
       "decode.outputs to the names of [boxes, classes, scores, count]");
}

class SsdDecoder final : public BoxDecoder {
 public:
  using BoxDecoder::BoxDecoder;

 private:
  void collect(std::span<const TensorView> outputs, Size /*input*/) override {
    const std::vector<std::size_t>& roles = options().facts.outputs;
    // Not through FloatOutput: the rows past the count were never written, and may hold NaN.
    const auto read = [&](Role role) { return as_floats(outputs[roles[role]], scratch_[role]); };
    const std::span boxes = read(kBoxes);
    const std::span classes = read(kClasses);
    const std::span scores = read(kScores);
    const std::span count = read(kCount);
    if (boxes.size() != 4 * scores.size() || classes.size() != scores.size() || count.size() != 1) {
      const auto shape = [&](Role role) { return describe(outputs[roles[role]].shape); };
      fail(ErrorCode::bad_recipe,
           "decode.type ssd needs boxes [1,N,4], classes [1,N], scores [1,N] and a count [1], but "
           "they are {}, {}, {} and {}",
           shape(kBoxes), shape(kClasses), shape(kScores), shape(kCount));
    }
    const auto name = [&](Role role) { return context().outputs[roles[role]].name; };
    const auto whole_number = [&](Role role, float value, std::size_t most) {
      const std::optional number = as_class_number(value, outputs[roles[role]]);
      if (!number || std::cmp_greater(*number, most)) {
        fail(ErrorCode::bad_recipe,
             "the model's output '{}' holds {}, which is no {}; set decode.outputs to the names of "
             "[boxes, classes, scores, count]",
             name(role), value, role == kCount ? "count of its boxes" : "class number");
      }
      return *number;
    };
    const int rows = whole_number(kCount, count[0], scores.size());
    for (int i = 0; i < rows; ++i) {
      // Checked for every row, so that scores in the classes' place show at once.
      const int class_id = whole_number(kClasses, classes[i], SIZE_MAX);
      const float score = activated(options().activation, scores[i]);
      if (!is_score(score) && std::isfinite(score)) {
        refuse_score(name(kScores), score);
      }
      if (score > threshold() || std::isnan(score)) {
        const float* box = &boxes[4 * i];
        add({box[0], box[1], box[2], box[3]}, score, class_id);
      }
    }
  }

  std::array<std::vector<float>, 4> scratch_;
};

MakeDecoder settle(Settler& settler) {
  ModelFacts& facts = settler.options.facts;
  settle_detector(settler);
  settler.accept_keys({"boxes"});
  facts.outputs = find_roles(settler.context());
  // The lists are padded to one length, which is why there is a count.
  const Shape scores = settler.shape_of(facts.outputs[kScores]);
  if (!scores.empty() && scores.back() > 0) {
    facts.list_size = scores.back();
  }
  settler.decide(Activation::none, kByConvention);
  settler.decide(BoxOrder::yxyx, kByConvention);
  settler.decide(Coordinates::fractions, kByConvention);
  settle_list(settler, facts.outputs[kScores]);
  return decoder_of<SsdDecoder>();
}

}  // namespace

Task task() { return {.name = "ssd", .settle = settle, .finds_only_boxes = true}; }

}  // namespace foveal::tasks::ssd
