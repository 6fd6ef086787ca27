#pragma once

// The memory of a plan's tables and of a kernel's buffers.

#include <cstddef>
#include <memory>
#include <vector>

namespace foveal::ops {

/// Memory that is used again for one short-lived plan after another. It grows to what the largest
/// has needed.
class TableArena {
 public:
  /// While it lives, this thread's tables come from the arena, and none of them may outlive it.
  class Scope {
   public:
    explicit Scope(TableArena& arena);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  /// On a cache line. With no Scope, or beyond its arena, it is from the heap.
  static void* allocate(std::size_t size);
  static void release(void* memory);

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
  /// In the present Scope, or in the last. It may be more than the size.
  std::size_t asked_ = 0;
};

template <class T>
struct CacheAligned {
  using value_type = T;

  CacheAligned() = default;
  template <class U>
  explicit CacheAligned(const CacheAligned<U>& /*other*/) {}

  static T* allocate(std::size_t count) {
    return static_cast<T*>(
        TableArena::allocate(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
  }
  static void deallocate(T* memory, std::size_t /*count*/) {
    TableArena::release(static_cast<void*>(memory));
  }
  bool operator==(const CacheAligned&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, CacheAligned<T>>;

}  // namespace foveal::ops
