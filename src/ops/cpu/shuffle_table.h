#pragma once

#include <cstdint>
#include <span>

#include "ops/cpu/scratch.h"

namespace foveal::ops {

inline constexpr int kBlock = 16;

/// How to collect any list of bytes from a row with byte shuffles, which beat gather instructions
/// several times over.
///
/// Each block of 16 outputs is the OR of a few windows: 16 bytes of the row, shuffled by a mask.
/// Blocks come in pairs, as a 256-bit vector holds them, so that the entries of block b of pair p
/// are at `(p * windows + w) * 2 + b`.
struct ShuffleTable {
  /// Marks an output whose value does not matter.
  static constexpr int kAny = -1;

  /// `bytes` has an offset into the row for each output, and is a multiple of 32 long. No window
  /// reaches past `row_bytes`, or past 16 bytes for a shorter row.
  ShuffleTable(std::span<const int> bytes, int row_bytes);

  /// For each block.
  int windows = 1;
  AlignedVector<std::int32_t> offsets;
  /// 16 bytes for each offset. 0x80 gives zero.
  AlignedVector<std::uint8_t> masks;
};

}  // namespace foveal::ops
