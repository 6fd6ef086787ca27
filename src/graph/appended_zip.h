#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/bytes.h"

namespace foveal {

/// The first of these members that the ZIP archive at the end of `file` has, if any. One that is
/// there but cannot be read is `bad_model`.
std::optional<std::string> read_appended_member(Bytes file, std::span<const std::string> names);

}  // namespace foveal
