#pragma once

#include "decode/outputs.h"

namespace foveal {

/// How a YOLO's output is to be read.
struct YoloTable {
  YoloLayout layout;
  /// Candidate boxes, and the values that each has.
  std::int64_t rows;
  std::int64_t columns;
  /// Elements from one row, and from one column, to the next.
  std::int64_t row_step;
  std::int64_t column_step;

  /// The column of the first class score.
  [[nodiscard]] std::int64_t first_class() const { return layout == YoloLayout::v5 ? 5 : 4; }
  [[nodiscard]] std::int64_t classes() const { return columns - first_class(); }
};

/// Finds the one reading that fits the shape, the input's size, the labels and `decode.layout`,
/// and asks where there are several.
YoloTable find_yolo_table(const FloatOutput& output, Size input, const DecodeContext& context);

/// The cells of a grid at each of these strides over the input.
std::int64_t count_cells(Size input, std::span<const int> strides);

}  // namespace foveal
