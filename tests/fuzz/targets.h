#pragma once

#include <string_view>

#include "io/bytes.h"

namespace foveal::fuzz {

/// Gives `input` to the parser of this name, and aborts if its result breaks a promise. Returns
/// false if the parser refused it with an Error. Any other exception is a fault, and passes
/// through.
bool run_target(std::string_view name, Bytes input);

}  // namespace foveal::fuzz
