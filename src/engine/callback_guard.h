#pragma once

#include <functional>

namespace foveal {

/// Calls one engine's callbacks, and knows whether this thread is in one. There, to wait for that
/// engine could be to wait for ever.
class CallbackGuard {
 public:
  /// What `callback` throws becomes a warning.
  void call(const std::function<void()>& callback) const;

  [[nodiscard]] bool is_inside() const;
  /// In a callback of any engine.
  static bool is_inside_any();
};

}  // namespace foveal
