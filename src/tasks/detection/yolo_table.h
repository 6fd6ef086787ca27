#pragma once

// A YOLO's one output: a table with a row for each candidate box.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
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

inline constexpr std::string_view kYoloOutputs =
    "decode.type yolo needs [1,4+classes,boxes] (v8), [1,boxes,5+classes] (v5), [1,boxes,6] "
    "(end-to-end) or [boxes,7] (v7), as decode.layout allows";

/// Those of all rows, and none if the shape does not suit the layout.
std::vector<std::array<float, 4>> table_boxes(const Shape& shape, std::span<const float> values,
                                              OutputLayout layout, std::int64_t attributes = 0);

/// Settles a table that is a finished list. `is_padded` if it is known to have one length.
void settle_table_list(Settler& settler, std::size_t index, bool is_padded);

/// Reads the table's boxes. A task with attributes derives from it, and reads those.
class YoloTableDecoder : public BoxDecoder {
 public:
  /// `expected` describes the shapes that it reads, for an error.
  explicit YoloTableDecoder(const DecodeContext& context, std::int64_t attributes = 0,
                            std::string_view expected = kYoloOutputs);

 protected:
  [[nodiscard]] const FloatOutput& output() const { return output_; }
  [[nodiscard]] float attribute(std::int64_t row, std::int64_t index) const {
    return at(row, table_.first_attribute + index);
  }

 private:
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
  std::int64_t attributes_;
  std::string_view expected_;
  /// The threshold before the activation.
  float least_;
  YoloTable table_{};
  std::vector<float> highest_;
};

}  // namespace foveal
