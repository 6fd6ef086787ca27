#pragma once

#include <array>
#include <cmath>

#include "decode/outputs.h"
#include "decode/settler.h"

namespace foveal {

/// A YOLO's one output, as a layout reads it.
struct YoloTable {
  /// Nothing unless the shape suits the layout.
  static std::optional<YoloTable> over(const Shape& shape, OutputLayout layout);

  OutputLayout layout;
  /// Candidate boxes, and the values that each has.
  std::int64_t rows;
  std::int64_t columns;

  /// Whether each row has one score and a class number, and not a score for each class.
  [[nodiscard]] bool is_list() const {
    return layout == OutputLayout::end_to_end || layout == OutputLayout::v7;
  }
  /// The column of the first class score.
  [[nodiscard]] std::int64_t first_class() const { return layout == OutputLayout::v5 ? 5 : 4; }
  [[nodiscard]] std::int64_t classes() const { return columns - first_class(); }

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

/// Finds the one layout that fits the shape, the graph, the input's size and the labels, and asks
/// where there are several.
void settle_yolo_layout(Settler& settler, std::size_t index);

/// A centre and a size in pixels, from a cell's offset and the logarithm of a size in cells.
inline std::array<float, 4> yolox_box(std::span<const float> values, float column, float row,
                                      float stride) {
  return {(values[0] + column) * stride, (values[1] + row) * stride, std::exp(values[2]) * stride,
          std::exp(values[3]) * stride};
}

/// The cells of a grid at each of these strides over the input.
std::int64_t count_cells(Size input, std::span<const int> strides);

}  // namespace foveal
