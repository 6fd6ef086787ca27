#pragma once

// Samples of 10 or 12 bits that share their bytes, as industrial cameras send them.

#include <cstddef>
#include <cstdint>
#include <span>

namespace foveal::ops {

enum class Packing {
  none,
  /// GenICam's "p": one stream of bits, the lowest first.
  stream,
  /// GigE Vision's "Packed": two samples' high bits in a byte each, and their low bits between.
  pairs,
};

/// The bytes that so many samples take.
constexpr std::size_t packed_size(Packing packing, int bits, std::size_t samples) {
  return (samples * (packing == Packing::pairs ? 12 : bits) + 7) / 8;
}

/// Fills `samples`, from at least `packed_size` bytes.
void unpack(std::span<const std::uint8_t> bytes, Packing packing, int bits,
            std::span<std::uint16_t> samples);

}  // namespace foveal::ops
