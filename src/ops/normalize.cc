#include "ops/normalize.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/half.h"

namespace foveal::ops {

std::uint32_t encode(float value, DType dtype, Quantization quantization) {
  if (dtype == DType::f32) {
    return std::bit_cast<std::uint32_t>(value);
  }
  if (dtype == DType::f16) {
    return float_to_half(value);
  }
  const float lowest = dtype == DType::i8 ? -128 : 0;
  const float level = std::nearbyint(value / quantization.scale) + quantization.zero_point;
  return static_cast<int>(std::clamp(level, lowest, lowest + 255)) & 0xff;
}

ElementTable tabulate_elements(const PreprocessOptions& options) {
  ElementTable table{};
  for (std::size_t channel = 0; channel < table.size(); ++channel) {
    for (int pixel = 0; pixel < 256; ++pixel) {
      table[channel][pixel] = encode(normalize(options, channel, static_cast<float>(pixel)),
                                     options.dtype, options.quantization);
    }
  }
  return table;
}

}  // namespace foveal::ops
