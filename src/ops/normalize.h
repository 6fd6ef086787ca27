#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "foveal/preprocess.h"

namespace foveal::ops {

/// (pixel / divisor - mean) / std in f32, rounded after each step as PyTorch and NumPy do.
inline float normalize(const PreprocessOptions& options, std::size_t channel, float pixel) {
  return (pixel / options.divisor - options.mean[channel]) / options.std[channel];
}

/// The bits of the tensor element that stands for `value`, in the low end of the result.
std::uint32_t encode(float value, DType dtype, Quantization quantization);

/// For each channel, the encoded element that each byte becomes.
using ElementTable = std::array<std::array<std::uint32_t, 256>, 3>;

ElementTable tabulate_elements(const PreprocessOptions& options);

}  // namespace foveal::ops
