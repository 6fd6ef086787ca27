#pragma once

// Errors as values.

#include <functional>
#include <optional>
#include <string_view>

#include "foveal/error.h"

namespace foveal {

/// What `work` throws, if anything.
std::optional<Error> error_of(const std::function<void()>& work);

/// The error with its frame's source at the start of its message.
Error with_source(std::string_view source, const Error& error);

}  // namespace foveal
