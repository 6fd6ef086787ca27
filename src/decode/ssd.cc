#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "decode/candidates.h"
#include "decode/kinds.h"
#include "decode/outputs.h"

namespace foveal {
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

class SsdDecoder final : public Decoder {
 public:
  explicit SsdDecoder(const DecodeContext& context)
      : context_(context), roles_(find_roles(context)), candidates_(context) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    // Not through FloatOutput: the rows past the count were never written, and may hold NaN.
    const auto read = [&](Role role) { return as_floats(outputs[roles_[role]], scratch_[role]); };
    const std::span boxes = read(kBoxes);
    const std::span classes = read(kClasses);
    const std::span scores = read(kScores);
    const std::span count = read(kCount);
    if (boxes.size() != 4 * scores.size() || classes.size() != scores.size() || count.size() != 1) {
      const auto shape = [&](Role role) { return describe(outputs[roles_[role]].shape); };
      fail(ErrorCode::bad_recipe,
           "decode.type ssd needs boxes [1,N,4], classes [1,N], scores [1,N] and a count [1], but "
           "they are {}, {}, {} and {}",
           shape(kBoxes), shape(kClasses), shape(kScores), shape(kCount));
    }
    candidates_.clear();
    const int rows = whole_number(kCount, count[0], scores.size());
    for (int i = 0; i < rows; ++i) {
      // Checked for every row, so that scores in the classes' place show at once.
      const int class_id = whole_number(kClasses, classes[i], kMostClasses);
      if (scores[i] > candidates_.threshold() || std::isnan(scores[i])) {
        require_label(class_id);
        const float* box = &boxes[4 * i];
        candidates_.add(to_corners({box[0], box[1], box[2], box[3]}, BoxOrder::yxyx), scores[i],
                        class_id);
      }
    }
    candidates_.finish(geometry, false, result);
  }

 private:
  static constexpr float kMostClasses = 1e6F;

  [[nodiscard]] int whole_number(Role role, float value, float most) const {
    const float nearest = std::round(value);
    if (std::isnan(value) || nearest < 0 || nearest > most || std::abs(value - nearest) > 0.01F) {
      fail(ErrorCode::bad_recipe,
           "the model's output '{}' holds {}, which is no {}; set decode.outputs to the names of "
           "[boxes, classes, scores, count]",
           context_.outputs[roles_[role]].name, value,
           role == kCount ? "count of its boxes" : "class number");
    }
    return static_cast<int>(nearest);
  }

  void require_label(int class_id) const {
    if (!context_.labels.empty() && class_id >= std::ssize(context_.labels)) {
      fail(ErrorCode::bad_recipe,
           "the model found class {}, but there are {} labels; check model.labels", class_id,
           context_.labels.size());
    }
  }

  DecodeContext context_;
  std::vector<std::size_t> roles_;
  Candidates candidates_;
  std::array<std::vector<float>, 4> scratch_;
};

}  // namespace

std::unique_ptr<Decoder> make_ssd_decoder(const DecodeContext& context) {
  return std::make_unique<SsdDecoder>(context);
}

}  // namespace foveal
