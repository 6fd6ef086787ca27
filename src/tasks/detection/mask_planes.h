#pragma once

#include <cstddef>
#include "tasks/detection/extras.h"
#include "tasks/settler.h"

namespace foveal {

/// An output whose last two axes are the scores of one box's mask.
struct MaskPlanes {
  std::size_t output;
  /// A plane lies over its box, as in Mask R-CNN's head. Otherwise over the whole input.
  bool covers_box;
  /// 0 for logits, and otherwise a half.
  float threshold;
};

/// Also declares the field.
ExtrasPlan settle_mask_planes(Settler& settler, const MaskPlanes& planes);

}  // namespace foveal
