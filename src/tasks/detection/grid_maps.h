#pragma once

// A YOLOv5's or a YOLOX's head that ends before its box decoding, as Rockchip's exports do. Each
// stride has one map, whose cells hold for each anchor a box, its objectness and its classes.

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tasks/task.h"

namespace foveal {

/// Whether `decode.layout` says so, or leaves it open and the outputs are several feature maps.
bool is_split_head(const DecodeContext& context);

/// Sets the activation that a map of scores or of their logits needs.
void settle_map_activation(Settler& settler, std::size_t index);

/// The place of the first class among the values of a box.
inline constexpr std::int64_t kFirstClass = 5;

/// The one output of a split YOLOv5's or YOLOX's stride.
struct GridMap {
  int stride;
  std::size_t output;
};

struct GridHead {
  /// From the finest stride on.
  std::vector<GridMap> maps;
  Layout layout;
  /// A width and a height for each box of a cell, map by map. YOLOX has none, and one box a cell.
  std::vector<float> anchors;
};

/// Nothing unless the chosen outputs are one map for each stride.
std::optional<GridHead> find_grid_head(Settler& settler);

/// That of each of its maps.
std::int64_t grid_channels(Settler& settler, const GridHead& head);

MakeDecoder settle_grid_head(Settler& settler, const GridHead& head);

/// A centre and a size in pixels, from a cell's offset and the logarithm of a size in cells.
inline std::array<float, 4> yolox_box(std::span<const float> values, float column, float row,
                                      float stride) {
  return {(values[0] + column) * stride, (values[1] + row) * stride, std::exp(values[2]) * stride,
          std::exp(values[3]) * stride};
}

/// The cells of a grid at each of these strides over the input.
std::int64_t count_cells(Size input, std::span<const int> strides);

}  // namespace foveal
