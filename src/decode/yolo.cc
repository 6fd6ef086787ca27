#include <algorithm>
#include <cmath>

#include "decode/candidates.h"
#include "decode/kinds.h"
#include "decode/yolo_layout.h"

namespace foveal {
namespace {

class YoloDecoder final : public Decoder {
 public:
  explicit YoloDecoder(const DecodeContext& context)
      : context_(context), output_(context, choose_outputs(context, 1)[0]), candidates_(context) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    output_.load(outputs);
    if (output_.tensor().shape != shape_ || geometry.tensor != input_) {
      table_ = find_yolo_table(output_, geometry.tensor, context_);
      shape_ = output_.tensor().shape;
      input_ = geometry.tensor;
    }
    candidates_.clear();
    if (table_.layout == YoloLayout::end_to_end) {
      collect_finished();
    } else {
      collect_scored();
    }
    candidates_.finish(geometry, table_.layout != YoloLayout::end_to_end, result);
  }

 private:
  [[nodiscard]] float at(std::int64_t row, std::int64_t column) const {
    return output_.values()[row * table_.row_step + column * table_.column_step];
  }

  [[nodiscard]] Box box(std::int64_t row, BoxOrder order) const {
    return to_corners({at(row, 0), at(row, 1), at(row, 2), at(row, 3)}, order);
  }

  void collect_finished() {
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      if (at(row, 4) > candidates_.threshold()) {
        const float class_id = at(row, 5);
        if (class_id < 0 || class_id > 1e6F || std::abs(class_id - std::round(class_id)) > 0.01F) {
          output_.refuse("its last column holds no class numbers: set decode.layout to v5 or v8");
        }
        candidates_.add(box(row, BoxOrder::xyxy), at(row, 4), std::lround(class_id));
      }
    }
  }

  /// Finds, for each row, a value that its score cannot exceed, reading memory in order.
  void bound_scores() {
    bounds_.resize(table_.rows);
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      bounds_[row] = at(row, 4);
    }
    if (table_.layout == YoloLayout::v5) {
      return;
    }
    if (table_.row_step != 1) {
      std::ranges::fill(bounds_, INFINITY);
      return;
    }
    for (std::int64_t column = 5; column < table_.columns; ++column) {
      std::ranges::transform(bounds_, output_.values().subspan(column * table_.rows),
                             bounds_.begin(), [](float a, float b) { return std::max(a, b); });
    }
  }

  void collect_scored() {
    bound_scores();
    const float threshold = candidates_.threshold();
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      if (bounds_[row] <= threshold) {
        continue;
      }
      std::int64_t best = table_.first_class();
      for (std::int64_t column = best + 1; column < table_.columns; ++column) {
        best = at(row, column) > at(row, best) ? column : best;
      }
      const float objectness = table_.layout == YoloLayout::v5 ? at(row, 4) : 1;
      if (const float score = objectness * at(row, best); score > threshold) {
        candidates_.add(box(row, BoxOrder::cxcywh), score, best - table_.first_class());
      }
    }
  }

  DecodeContext context_;
  FloatOutput output_;
  Candidates candidates_;
  /// `table_` was found for these.
  Shape shape_;
  Size input_;
  YoloTable table_{};
  std::vector<float> bounds_;
};

}  // namespace

std::unique_ptr<Decoder> make_yolo_decoder(const DecodeContext& context) {
  return std::make_unique<YoloDecoder>(context);
}

}  // namespace foveal
