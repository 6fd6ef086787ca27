#pragma once

// Whose answers a check takes to be right.

#include <optional>
#include <string>
#include <utility>

#include "bringup/check/check.h"
#include "recipe/entry.h"

namespace foveal::check {

inline Recipe from_entries(const Entries& entries) { return Recipe(Recipe::Keys{entries}); }

/// With the words for it. Nothing where only the model under test could be its own reference.
std::optional<std::pair<Recipe, std::string>> choose_reference(const Options& options,
                                                               const Report& report);

}  // namespace foveal::check
