#include "ops/table_arena.h"

#include <cstdint>
#include <utility>

#include "core/memory.h"

namespace foveal::ops {
namespace {

thread_local TableArena* arena_in_scope = nullptr;

}  // namespace

TableArena::Scope::Scope(TableArena& arena) {
  if (const std::size_t asked = std::exchange(arena.asked_, 0); asked > arena.size_) {
    arena.memory_ = allocate_shared_bytes(2 * asked);
    arena.size_ = 2 * asked;
  }
  arena_in_scope = &arena;
}

TableArena::Scope::~Scope() { arena_in_scope = nullptr; }

void* TableArena::allocate(std::size_t size) {
  if (TableArena* arena = arena_in_scope) {
    const std::size_t start = arena->asked_;
    arena->asked_ += round_up(size + 1, static_cast<std::size_t>(kCacheLine));
    if (arena->asked_ <= arena->size_) {
      return static_cast<std::byte*>(arena->memory_.get()) + start;
    }
  }
  return ::operator new(size, kCacheLine);
}

void TableArena::release(void* memory) {
  const auto address = [](const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
  };
  const TableArena* arena = arena_in_scope;
  if (arena == nullptr || address(memory) - address(arena->memory_.get()) >= arena->size_) {
    ::operator delete(memory, kCacheLine);
  }
}

}  // namespace foveal::ops
