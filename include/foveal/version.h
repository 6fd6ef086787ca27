#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace foveal {

/// The library's release, such as "0.1.0".
std::string_view version();

}  // namespace foveal
#pragma GCC visibility pop
