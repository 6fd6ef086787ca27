#include "ops/filter/tiles.h"

#include <cmath>

#include "core/fail.h"

namespace foveal::ops {

void require_valid(std::string_view op, const Neighbourhoods& source) {
  const auto [width, height] = source.kernel;
  require(std::min(width, height) >= 1 && std::max(width, height) <= kMaxKernelSide,
          "{} takes a size from 1x1 to {}x{}, not {}x{}", op, kMaxKernelSide, kMaxKernelSide, width,
          height);
  if (source.border.mode == BorderMode::constant) {
    for (const float value : source.border.value) {
      require(std::isfinite(value), "the border of {} cannot be {}", op, value);
    }
  }
}

int tile_width(const Neighbourhoods& source, int sample_bytes) {
  // Half of a small L2. Tiles that fit L1 were slower: their short rows defeat the prefetcher.
  constexpr int kRingBytes = 256 << 10;
  const int column_bytes =
      (source.kernel.height + 1) * channel_count(source.image.format) * sample_bytes;
  // In a narrower tile, the margins and the start of each row would cost more than the cache saves.
  const int widest = std::max({kRingBytes / column_bytes, 8 * source.kernel.width, 256});
  const int tiles = divide_up(source.image.width, widest);
  return round_up(divide_up(source.image.width, tiles), 32);
}

}  // namespace foveal::ops
