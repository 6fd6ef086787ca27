#pragma once

// A YOLO's one output: a table with a row for each candidate box.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/detection/box_decoder.h"
#include "tasks/outputs.h"

namespace foveal {

/// The table's form, as a layout reads it.
struct YoloTable {
  /// Nothing unless the shape suits the layout. Each row ends in `attributes` further values, such
  /// as key points.
  static std::optional<YoloTable> over(const Shape& shape, OutputLayout layout,
                                       std::int64_t attributes = 0);

  OutputLayout layout;
  /// Candidate boxes, and the values that each has.
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t first_attribute;

  /// Whether each row has one score and a class number, and not a score for each class.
  [[nodiscard]] bool is_list() const {
    return layout == OutputLayout::end_to_end || layout == OutputLayout::v7;
  }
  /// The column of the first class score.
  [[nodiscard]] std::int64_t first_class() const { return layout == OutputLayout::v5 ? 5 : 4; }
  [[nodiscard]] std::int64_t classes() const { return first_attribute - first_class(); }

  [[nodiscard]] float at(std::span<const float> values, std::int64_t row,
                         std::int64_t column) const {
    return values[layout == OutputLayout::v8 ? column * rows + row : row * columns + column];
  }
  [[nodiscard]] std::array<float, 4> box(std::span<const float> values, std::int64_t row) const {
    const std::int64_t first = layout == OutputLayout::v7 ? 1 : 0;
    return {at(values, row, first), at(values, row, first + 1), at(values, row, first + 2),
            at(values, row, first + 3)};
  }
};

/// The shapes that such a table may have, for an error.
std::string yolo_shapes(std::string_view type, std::int64_t attributes);

/// Those of all rows, and none if the shape does not suit the layout.
std::vector<std::array<float, 4>> table_boxes(const Shape& shape, std::span<const float> values,
                                              OutputLayout layout, std::int64_t attributes = 0);

/// Reads the table's boxes.
class YoloTableDecoder final : public BoxDecoder {
 public:
  YoloTableDecoder(const DecodeContext& context, const ExtrasPlan& extras);

 private:
  std::span<const float> extra_values(std::int64_t row) final;
  void collect(std::span<const TensorView> outputs, Size input) final;
  void collect_list();
  void collect_planes();
  void collect_rows();
  void collect_best_class(std::int64_t row, float objectness);
  void check(std::span<const float> scores) const;
  [[nodiscard]] float at(std::int64_t row, std::int64_t column) const {
    return table_.at(output_.values(), row, column);
  }

  FloatOutput output_;
  std::vector<float> extra_values_;
  /// The threshold before the activation.
  float least_;
  YoloTable table_{};
  std::vector<float> highest_;
};

}  // namespace foveal
