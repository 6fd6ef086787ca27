#include "ops/cpu/shuffle_table.h"

#include <algorithm>
#include <climits>

namespace foveal::ops {
namespace {

/// Calls `visit(window, start)` for the fewest windows that cover a block, and counts them.
template <class Visit>
int cover(std::span<const int> block, const Visit& visit) {
  int windows = 0;
  for (int uncovered = 0;; ++windows) {
    int start = INT_MAX;
    for (const int byte : block) {
      start = byte >= uncovered ? std::min(start, byte) : start;
    }
    if (start == INT_MAX) {
      return windows;
    }
    visit(windows, start);
    uncovered = start + kBlock;
  }
}

}  // namespace

ShuffleTable::ShuffleTable(std::span<const int> bytes, int row_bytes) {
  const std::size_t count = bytes.size() / kBlock;
  for (std::size_t b = 0; b < count; ++b) {
    windows = std::max(windows, cover(bytes.subspan(b * kBlock, kBlock), [](int, int) {}));
  }
  offsets.resize(count * windows);
  masks.resize(offsets.size() * kBlock, 0x80);
  for (std::size_t b = 0; b < count; ++b) {
    const auto block = bytes.subspan(b * kBlock, kBlock);
    cover(block, [&](int window, int start) {
      const std::size_t entry = (b / 2 * windows + window) * 2 + b % 2;
      offsets[entry] = std::min(start, std::max(row_bytes - kBlock, 0));
      for (int i = 0; i < kBlock; ++i) {
        if (block[i] >= start && block[i] < start + kBlock) {
          masks[entry * kBlock + i] = static_cast<std::uint8_t>(block[i] - offsets[entry]);
        }
      }
    });
  }
}

}  // namespace foveal::ops
