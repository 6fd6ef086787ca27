#pragma once

// A YOLOv8's head that ends before its box decoding, as the exports for Rockchip and Hailo do.

#include <vector>

#include "tasks/settler.h"
#include "tasks/task.h"

namespace foveal::tasks::yolo {

/// The two outputs of a split YOLOv8's one stride, by their index among the model's.
struct SplitLevel {
  int stride;
  /// For each cell, its distances to a box's left, top, right and bottom.
  std::size_t distances;
  std::size_t classes;
};

struct SplitHead {
  /// From the finest stride on.
  std::vector<SplitLevel> levels;
  Layout layout;
};

/// Sorts the outputs into levels by their shapes, the labels and, where those leave it open, their
/// last operators or probe runs. A score sum is left out: it only bounds what the classes tell
/// exactly.
SplitHead find_split_head(Settler& settler);

MakeDecoder settle_split_head(Settler& settler);

}  // namespace foveal::tasks::yolo
