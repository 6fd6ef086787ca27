#pragma once

#include <span>
#include <vector>

#include "foveal/result.h"

namespace foveal {

Point centre_of(const Code& code);

/// Appends those that are not there yet, as where crops overlap.
void add_new_codes(std::span<const Code> more, std::vector<Code>& codes);

}  // namespace foveal
