#pragma once

// From TOML to entries.

#include <filesystem>
#include <string>
#include <string_view>

#include "foveal/recipe.h"
#include "recipe/entry.h"

namespace foveal {

/// Reads TOML, without checking its keys. `name` goes into the entries' origins.
Recipe::Keys parse_recipe(std::string_view toml, const std::string& name,
                          const std::filesystem::path& folder);

/// Reads the right side of `--set key=value`. A table gives an entry for each of its keys. If the
/// key `takes_names`, bare words with commas between them are a list.
Entries parse_override(std::string_view key, std::string_view value, std::string_view origin,
                       bool takes_names);

/// The entries of Foveal's own TOML, all with one origin.
Entries parse_keys(std::string_view toml, std::string_view origin);

}  // namespace foveal
