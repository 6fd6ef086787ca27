#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace foveal {

/// The IEEE binary16 nearest to `value`, ties to even.
inline std::uint16_t float_to_half(float value) {
  const auto sign =
      static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) >> 16) & 0x8000);
  const float magnitude = std::abs(value);
  if (std::isnan(value)) {
    return sign | 0x7e00;
  }
  if (magnitude >= 65520.F) {
    return sign | 0x7c00;
  }
  if (magnitude < 0x1p-14F) {
    return sign | static_cast<std::uint16_t>(std::nearbyint(magnitude * 0x1p24F));
  }
  // Moves the exponent's bias from 127 to 15, then rounds away 13 bits of the fraction.
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(magnitude) - (112U << 23);
  return sign | static_cast<std::uint16_t>((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
}

inline float half_to_float(std::uint16_t half) {
  const std::uint32_t shifted = (half & 0x7fffU) << 13;
  const bool finite = (half & 0x7c00) != 0x7c00;
  const float magnitude = finite ? std::bit_cast<float>(shifted) * 0x1p112F
                                 : std::bit_cast<float>(shifted | 0x7f800000);
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace foveal
