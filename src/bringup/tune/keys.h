#pragma once

// The keys that tuning sets, and the recipe that they make.

#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "foveal/recipe.h"

namespace foveal::tune {

/// Keys with their values as TOML.
using Keys = std::vector<std::pair<std::string, std::string>>;

/// Text as such a value.
std::string in_quotes(std::string_view text);

bool has_key(const Keys& keys, std::string_view key);

/// Later keys replace earlier ones of their name.
Keys merged(Keys keys, const Keys& later);

Recipe with_keys(Recipe recipe, const Keys& keys);

/// The same, but each fallback keeps the values that it had, since it was not tuned.
Recipe tuned_recipe(const Recipe& given, const Keys& keys);

}  // namespace foveal::tune
