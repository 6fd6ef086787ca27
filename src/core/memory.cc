#include "core/memory.h"
#include "core/memory_budget.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

namespace foveal {
namespace {

// Frames come and go on many threads. In malloc's heaps they would leave holes that make the
// process's size a matter of luck, while fresh pages for each would cost a fault apiece. So large
// blocks are mapped, and the last few that were freed wait here for the next frame.
constexpr std::size_t kSmallestMapped = 256 << 10;
constexpr std::size_t kLargestSpare = 64 << 20;
// Beyond these, spares are kept while they are small, as the tensors of a batch are.
constexpr std::size_t kSparesOfAnySize = 4;
constexpr std::size_t kMostSpareBytes = 48 << 20;
// Photographs of many sizes often find no spare. Huge pages make a fresh block far cheaper to fill
// and to unmap. From this size on, a block holds a whole one wherever it starts.
constexpr std::size_t kSmallestInHugePages = 4 << 20;

struct Block {
  void* start = nullptr;
  std::size_t size = 0;
};

using Spares = std::array<Block, 64>;
/// The latest first.
Spares spares;

/// It is held across a fork, which could otherwise leave it locked for good.
std::mutex& spares_mutex() {
  static std::mutex mutex;
  static std::once_flag registered;
  std::call_once(registered, [] {
    const auto unlock = [] { mutex.unlock(); };
    pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  });
  return mutex;
}

Block take(std::size_t size) {
  {
    const std::scoped_lock lock(spares_mutex());
    auto* const spare = std::ranges::find_if(
        spares, [&](const Block& block) { return block.size >= size && block.size / 2 <= size; });
    if (spare != spares.end()) {
      std::rotate(spare, spare + 1, spares.end());
      return std::exchange(spares.back(), {});
    }
  }
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw std::bad_alloc();
  }
  if (size >= kSmallestInHugePages) {
    madvise(start, size, MADV_HUGEPAGE);
  }
  return {start, size};
}

void give_back(Block block) {
  Spares dropped{};
  if (block.size <= kLargestSpare) {
    const std::scoped_lock lock(spares_mutex());
    std::swap(block, spares.back());
    std::ranges::rotate(spares, spares.end() - 1);
    for (std::size_t i = 0, bytes = 0; i < spares.size(); ++i) {
      bytes += spares[i].size;
      if (i >= kSparesOfAnySize && bytes > kMostSpareBytes) {
        std::swap(spares[i], dropped[i]);
      }
    }
  }
  dropped.front() = block;
  for (const Block& each : dropped) {
    if (each.start != nullptr) {
      munmap(each.start, each.size);
    }
  }
}

}  // namespace

std::shared_ptr<void> allocate_shared_bytes(std::size_t size) {
  MemoryLease lease(size);
  if (size < kSmallestMapped) {
    return {::operator new(size, kCacheLine),
            [held = std::move(lease)](void* bytes) { ::operator delete(bytes, kCacheLine); }};
  }
  const Block block = take(size);
  return {block.start, [block, held = std::move(lease)](void*) { give_back(block); }};
}

}  // namespace foveal
