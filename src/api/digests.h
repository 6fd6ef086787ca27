#pragma once

#include <string>
#include <vector>

#include "recipe/entry.h"

namespace foveal {

/// Those of one choice's model files, with an empty one for a file that is absent, and of its bank.
std::vector<std::string> file_digests(const Entries& entries);

}  // namespace foveal
