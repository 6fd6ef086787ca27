#include "engine/callback_guard.h"

#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"

namespace foveal {
namespace {

thread_local const CallbackGuard* innermost_guard = nullptr;

}  // namespace

void CallbackGuard::call(const std::function<void()>& callback) const {
  const CallbackGuard* outer = std::exchange(innermost_guard, this);
  if (const std::optional error = error_of(callback)) {
    error_of([&] { warn(fmt::format("a callback threw: {}", error->what())); });
  }
  innermost_guard = outer;
}

bool CallbackGuard::is_inside() const { return innermost_guard == this; }

bool CallbackGuard::is_inside_any() { return innermost_guard != nullptr; }

}  // namespace foveal
