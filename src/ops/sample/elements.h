#pragma once

// One element whose type is known only at run time.

#include <cmath>
#include <cstdint>

#include "core/half.h"
#include "foveal/tensor.h"

namespace foveal::ops {

/// From f32 or f16.
inline float read_float(const std::uint8_t* from, DType dtype) {
  return dtype == DType::f32 ? *reinterpret_cast<const float*>(from)
                             : half_to_float(*reinterpret_cast<const std::uint16_t*>(from));
}

/// To f32, f16, or u8, which saturates and takes NaN as 0.
inline void write_float(float value, DType dtype, std::uint8_t* to) {
  if (dtype == DType::f32) {
    *reinterpret_cast<float*>(to) = value;
  } else if (dtype == DType::f16) {
    *reinterpret_cast<std::uint16_t*>(to) = float_to_half(value);
  } else {
    *to = static_cast<std::uint8_t>(std::lrint(std::fmin(std::fmax(value, 0.F), 255.F)));
  }
}

}  // namespace foveal::ops
