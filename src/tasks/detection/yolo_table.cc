#include "tasks/detection/yolo_table.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"
#include "ops/cpu/scores.h"
#include "tasks/activation.h"

namespace foveal {

std::optional<YoloTable> YoloTable::over(const Shape& shape, OutputLayout layout,
                                         std::int64_t attributes) {
  const std::optional axes = last_axes(shape, 2);
  if (!axes) {
    return std::nullopt;
  }
  const bool has_planes = layout == OutputLayout::v8;
  const std::int64_t columns = (*axes)[has_planes ? 0 : 1];
  const YoloTable table{layout, (*axes)[has_planes ? 1 : 0], columns, columns - attributes};
  const bool suits = table.is_list() ? table.first_attribute == (layout == OutputLayout::v7 ? 7 : 6)
                                     : table.classes() > 0 && table.rows > 1;
  return suits && (layout != OutputLayout::v7 || shape.size() == 2) ? std::optional(table)
                                                                    : std::nullopt;
}

std::vector<std::array<float, 4>> table_boxes(const Shape& shape, std::span<const float> values,
                                              OutputLayout layout, std::int64_t attributes) {
  const std::optional table = YoloTable::over(shape, layout, attributes);
  std::vector<std::array<float, 4>> boxes;
  for (std::int64_t row = 0; table && row < table->rows; ++row) {
    boxes.push_back(table->box(values, row));
  }
  return boxes;
}

std::string yolo_shapes(std::string_view type, std::int64_t attributes) {
  return fmt::format(
      "decode.type {0} needs [1,4+classes{1},boxes] (v8), [1,boxes,5+classes{1}] (v5), "
      "[1,boxes,6{1}] (end-to-end) or [boxes,7{1}] (v7), as decode.layout allows",
      type, attributes > 0 ? fmt::format("+{}", attributes) : "");
}

YoloTableDecoder::YoloTableDecoder(const DecodeContext& context, const ExtrasPlan& extras)
    : BoxDecoder(context, extras),
      output_(context, context.options.facts.outputs[0]),
      extra_values_(extras.values),
      least_(before_activation(context.options.activation, threshold())) {}

std::span<const float> YoloTableDecoder::extra_values(std::int64_t row) {
  for (std::int64_t column = table_.first_attribute; float& value : extra_values_) {
    value = at(row, column++);
  }
  return extra_values_;
}

void YoloTableDecoder::collect(std::span<const TensorView> outputs, Size /*input*/) {
  output_.load(outputs);
  const auto table =
      YoloTable::over(output_.tensor().shape, options().layout, std::ssize(extra_values_));
  if (!table) {
    output_.refuse(yolo_shapes(options().type, std::ssize(extra_values_)));
  }
  table_ = *table;
  if (table_.is_list()) {
    return collect_list();
  }
  if (!extra_values_.empty() && !context().allows_classes(table_.classes())) {
    output_.refuse(
        fmt::format("there are {}, and {} further values for each box; check model.labels and the "
                    "keys of [decode]",
                    counted(context().labels.size(), "label"), extra_values_.size()));
  }
  context().require_classes(table_.classes());
  table_.layout == OutputLayout::v8 ? collect_planes() : collect_rows();
}

void YoloTableDecoder::check(std::span<const float> scores) const {
  if (options().activation == Activation::none) {
    output_.require_scores(scores);
  }
}

/// Every row in use is checked, so that another layout shows on the first frame.
void YoloTableDecoder::collect_list() {
  const bool is_v7 = table_.layout == OutputLayout::v7;
  for (std::int64_t row = 0; row < table_.rows; ++row) {
    const float stored = at(row, is_v7 ? 6 : 4);
    // Exporters fill the rows that are not in use with 0 or with -1.
    const auto is_filler = [](float value) { return value == 0 || value == -1; };
    if (options().activation == Activation::none && is_filler(stored) && is_filler(at(row, 5))) {
      continue;
    }
    check({&stored, 1});
    const std::optional class_id = as_class_number(at(row, 5), output_.tensor());
    if (!class_id) {
      output_.refuse(fmt::format(
          "its sixth column holds {:.4g}, which is no class number: check decode.layout",
          at(row, 5)));
    }
    if (is_v7 && at(row, 0) != 0) {
      output_.refuse("its first column is not the number of the one image: check decode.layout");
    }
    if (stored > least_) {
      add(table_.box(output_.values(), row), activated(options().activation, stored), *class_id,
          row);
    }
  }
}

/// Finds each box's highest score in the order of memory.
void YoloTableDecoder::collect_planes() {
  highest_.assign(table_.rows, -INFINITY);
  for (std::int64_t column = table_.first_class(); column < table_.first_attribute; ++column) {
    const std::span scores = output_.values().subspan(column * table_.rows, table_.rows);
    check(ops::raise_to(scores, highest_));
  }
  for (std::int64_t row = 0; row < table_.rows; ++row) {
    if (highest_[row] > least_) {
      collect_best_class(row, 1);
    }
  }
}

void YoloTableDecoder::collect_rows() {
  const bool has_objectness = table_.layout == OutputLayout::v5;
  for (std::int64_t row = 0; row < table_.rows; ++row) {
    const std::span scores =
        output_.values().subspan(row * table_.columns + 4, table_.first_attribute - 4);
    const bool may_pass = !has_objectness || scores[0] > least_;
    if (may_pass || !is_score(scores[0])) {
      check(scores);
    }
    if (may_pass) {
      collect_best_class(row, has_objectness ? activated(options().activation, scores[0]) : 1);
    }
  }
}

void YoloTableDecoder::collect_best_class(std::int64_t row, float objectness) {
  std::int64_t best = table_.first_class();
  for (std::int64_t column = best + 1; column < table_.first_attribute; ++column) {
    best = at(row, column) > at(row, best) ? column : best;
  }
  const float score = objectness * activated(options().activation, at(row, best));
  if (score > threshold()) {
    add(table_.box(output_.values(), row), score, best - table_.first_class(), row);
  }
}

}  // namespace foveal
