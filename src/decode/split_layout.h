#pragma once

// A YOLOv8 head that ends before its box decoding, as the exports for Rockchip and Hailo do.

#include "decode/outputs.h"
#include "decode/settler.h"

namespace foveal {

/// The places of a feature map's axes in its shape, which has three or more.
struct MapAxes {
  MapAxes(const Shape& shape, Layout layout)
      : channel(shape.size() - (layout == Layout::nchw ? 3 : 1)),
        row(shape.size() - (layout == Layout::nchw ? 2 : 3)),
        column(row + 1) {}

  std::size_t channel;
  std::size_t row;
  std::size_t column;
};

/// Whether `decode.layout` says so, or leaves it open and the outputs are several feature maps.
bool is_split_head(const DecodeContext& context);

/// Whether a map of this shape has the cells of that stride over the input.
bool has_grid(const Shape& shape, Layout layout, Size input, int stride);

/// Sorts the outputs into levels by their shapes, the labels and, where those leave it open, their
/// last operators or probe runs. A score sum is left out: it only bounds what the classes tell
/// exactly.
void settle_split_levels(Settler& settler);

}  // namespace foveal
