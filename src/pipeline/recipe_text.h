#pragma once

#include "pipeline/entry.h"

namespace foveal {

/// The entries that count, as TOML. Paths are relative to `folder`, or absolute if it is empty.
std::string write_recipe(const Recipe::Keys& keys, const std::filesystem::path& folder);

}  // namespace foveal
