#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "foveal/error.h"

namespace foveal {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

/// Throws `bad_argument` unless `condition` holds.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) [[unlikely]] {
    fail(ErrorCode::bad_argument, message, std::forward<Args>(args)...);
  }
}

void warn(std::string_view message);

/// Warns only the first time for each topic, so that a folder of like files brings one line.
/// Setting a handler forgets the topics.
void warn_once(std::string_view topic, std::string_view message);

}  // namespace foveal
