#pragma once

#include <span>

#include "decode/decoder.h"

namespace foveal {

/// Whether scores are from 0 to 1 and add up to 1, as far as the tensor's precision allows.
bool is_distribution(std::span<const float> scores, const TensorView& tensor);

/// Applies softmax or sigmoid in place; any other activation changes nothing.
void activate(Activation activation, std::span<float> scores);

}  // namespace foveal
