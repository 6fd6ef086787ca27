#include "support/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>

#include "core/memory.h"

namespace {
std::atomic<int> calls = 0;
}

int foveal::test::allocations() { return calls; }

void* operator new(std::size_t size) {
  ++calls;
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++calls;
  const auto multiple = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(multiple, foveal::round_up(size, multiple));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
