#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/bytes.h"

namespace foveal {

/// One member of the ZIP archive that ends `file`, or nothing if there is no such member. One that
/// is there but cannot be read is `bad_model`.
std::optional<std::string> read_appended_member(Bytes file, std::string_view name);

}  // namespace foveal
