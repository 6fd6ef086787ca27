#pragma once

#include <cstddef>
#include "tasks/detection/extras.h"
#include "tasks/settler.h"

namespace foveal {

/// An output whose last two axes are the scores of one box's mask.
struct MaskPlanes {
  enum class Kind {
    over_box,    ///< As in Mask R-CNN's head.
    over_input,  ///< At any resolution.
    pasted,      ///< Over the input, and of its size.
  };

  std::size_t output;
  Kind kind;
  /// 0 for logits, and otherwise a half.
  float threshold;
};

/// Also declares the field.
ExtrasPlan settle_mask_planes(Settler& settler, const MaskPlanes& planes);

}  // namespace foveal
