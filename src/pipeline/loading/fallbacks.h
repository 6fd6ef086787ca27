#pragma once

// The keys of each of a recipe's choices: its first, and its fallbacks.

#include <filesystem>
#include <string_view>
#include <vector>

#include "foveal/error.h"
#include "recipe/entry.h"

namespace foveal {

/// The keys of the recipe's first choice, which is 0, or of a fallback.
Entries entries_of(const Recipe& recipe, int fallback);

/// The file that gives the outputs of each of a recipe's choices. Empty if it has no fallback.
std::vector<std::filesystem::path> models_of(const Recipe::Keys& keys);
inline std::vector<std::filesystem::path> models_of(const Recipe& recipe) {
  return models_of(recipe.keys());
}

/// Whether a main key holds for a fallback too. A provider, its options and the place of
/// preprocessing belong to one device, so a fallback that names a backend, a device or a provider
/// leaves them behind.
bool inherits(const Entries& fallback, std::string_view key);

/// The keys that a fallback inherits, and then its own.
Entries with_fallback(Entries entries, const Entries& fallback);

/// Whether the error is one that a fallback is for, and not a mistake in the recipe or the model.
bool is_absence(const Error& error);

}  // namespace foveal
