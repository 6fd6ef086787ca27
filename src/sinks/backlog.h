#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>

namespace foveal {

/// What waits for a sink that is away. Beyond its capacity, the oldest item that is `is_routine`
/// gives way, or else the oldest of all.
template <class Item>
struct Backlog {
  void push(Item item) {
    items.push_back(std::move(item));
    trim();
  }

  /// For those that could not be delivered after all.
  void put_back(std::deque<Item> older) {
    items.insert(items.begin(), std::make_move_iterator(older.begin()),
                 std::make_move_iterator(older.end()));
    trim();
  }

  void trim() {
    for (; items.size() > capacity; ++lost) {
      const auto routine = std::ranges::find_if(items, &Item::is_routine);
      items.erase(routine != items.end() ? routine : items.begin());
    }
  }

  std::size_t capacity = 0;
  std::deque<Item> items;
  std::uint64_t lost = 0;
};

/// How a sink with a backlog is doing.
struct SinkStatus {
  std::uint64_t delivered = 0;
  std::uint64_t waiting = 0;
  std::uint64_t lost = 0;
  /// Why it takes nothing at present.
  std::string fault;
};

}  // namespace foveal
