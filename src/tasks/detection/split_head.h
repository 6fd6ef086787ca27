#pragma once

// A YOLOv8's head that ends before its box decoding, as the exports for Rockchip and Hailo do.

#include <cstdint>
#include <optional>
#include <vector>
#include "tasks/detection/extras.h"
#include "tasks/task.h"

namespace foveal {

/// The outputs of a split YOLOv8's one stride, by their index among the model's.
struct SplitLevel {
  int stride;
  /// For each cell, its distances to a box's left, top, right and bottom.
  std::size_t distances;
  /// If this is the same output, the classes follow `kJoinedDistances` channels.
  std::size_t classes;
  std::optional<std::size_t> extras;
};

inline constexpr std::int64_t kJoinedDistances = 64;

struct SplitHead {
  /// From the finest stride on.
  std::vector<SplitLevel> levels;
  Layout layout;
  /// In place of the levels' own: an output whose last axis has the cells of all strides.
  std::optional<std::size_t> extras;
};

/// Sorts the outputs into levels by their shapes, the labels and, where those leave it open, their
/// last operators or probe runs. A score sum is left out: it only bounds what the classes tell
/// exactly.
SplitHead find_split_head(Settler& settler, std::int64_t extra_values);

MakeDecoder settle_split_head(Settler& settler, const ExtrasPlan& extras);

}  // namespace foveal
