#pragma once

#include <algorithm>
#include <cstddef>
#include <list>

namespace foveal {

/// The last few values that were asked for, by their `Value::Key`.
template <class Value, std::size_t kMost>
class LruCache {
 public:
  using Key = Value::Key;

  /// Makes `Value(key, args...)` unless it is kept. The reference holds until the next call.
  template <class... Args>
  Value& get(const Key& key, const Args&... args) {
    const auto found = std::ranges::find(items_, key, &Item::key);
    if (found != items_.end()) {
      items_.splice(items_.begin(), items_, found);
      return items_.front().value;
    }
    if (items_.size() == kMost) {
      items_.pop_back();
    }
    return items_.emplace_front(key, args...).value;
  }

 private:
  struct Item {
    template <class... Args>
    explicit Item(const Key& its, const Args&... args) : key(its), value(key, args...) {}

    Key key;
    Value value;
  };

  /// The latest first.
  std::list<Item> items_;
};

}  // namespace foveal
