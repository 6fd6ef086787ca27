#pragma once

// Checks of boxes and tensors, in the manner of ops/arguments.h.

#include <span>
#include <string_view>

#include "foveal/ops.h"

namespace foveal::ops {

void require_finite(std::string_view op, std::span<const Box> boxes);

/// f32 or f16, within the CPU's reach, and with an axis for each of `axes`, such as "[C,H,W]".
/// Only the first may be empty.
void require_floats(std::string_view op, const TensorView& tensor, std::string_view axes);

/// The two lie in separate stretches of memory.
void require_apart(std::string_view op, const TensorView& in, const TensorView& out);

}  // namespace foveal::ops
