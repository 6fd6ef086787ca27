#pragma once

// A YOLO's head that ends before its box decoding, as the exports for Rockchip and Hailo do.

#include "decode/settler.h"

namespace foveal {

/// Whether `decode.layout` says so, or leaves it open and the outputs are several feature maps.
bool is_split_head(const DecodeContext& context);

/// Sets the activation that a map of scores or of their logits needs.
void settle_map_activation(Settler& settler, std::size_t index);

/// For a YOLOv8. Sorts the outputs into levels by their shapes, the labels and, where those leave
/// it open, their last operators or probe runs. A score sum is left out: it only bounds what the
/// classes tell exactly.
void settle_split_levels(Settler& settler);

}  // namespace foveal
