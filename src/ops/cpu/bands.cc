#include "ops/cpu/bands.h"

#include <vector>

#include "core/fail.h"
#include "core/threads.h"
#include "ops/cpu/scratch.h"

namespace foveal::ops {
namespace {

struct Blocks {
  std::vector<AlignedVector<std::byte>> all;
  std::size_t in_use = 0;
};

thread_local Blocks blocks;

}  // namespace

Arena::Arena() : first_block_(blocks.in_use) {}

Arena::~Arena() { blocks.in_use = first_block_; }

void* Arena::take_bytes(std::size_t size) {
  blocks.in_use = first_block_ + ++blocks_taken_;
  blocks.all.resize(std::max(blocks.all.size(), blocks.in_use));
  AlignedVector<std::byte>& block = blocks.all[blocks.in_use - 1];
  if (block.size() < size + 128) {
    block = AlignedVector<std::byte>(size + 128);
  }
  return block.data();
}

Banding::Banding(int rows, Work work, int least_rows)
    : threads(resolve_threads(work.threads)), band_rows(work.band_rows) {
  require(band_rows >= 0, "band_rows cannot be {}", band_rows);
  if (band_rows == 0) {
    // With many bands each, threads finish together even if one starts late or is held up.
    constexpr int kBandsEach = 32;
    band_rows =
        std::max({threads == 1 ? rows : divide_up(rows, threads * kBandsEach), least_rows, 1});
  }
  threads = std::clamp((rows - 1) / band_rows + 1, 1, threads);
}

}  // namespace foveal::ops
