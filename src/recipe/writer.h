#pragma once

// From entries to TOML.

#include <filesystem>
#include <string>

#include "foveal/recipe.h"
#include "recipe/entry.h"
#include "recipe/keys.h"

namespace foveal {

/// The entries that count, as TOML, in the order of `known`. Paths are relative to `folder`, or
/// absolute if it is empty.
std::string write_recipe(const Recipe::Keys& keys, KeyList known,
                         const std::filesystem::path& folder);

/// One entry's value, in the same way.
std::string value_text(const Entry& entry, const KeyInfo& key, const std::filesystem::path& folder);

}  // namespace foveal
