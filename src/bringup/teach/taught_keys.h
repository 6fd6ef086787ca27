#pragma once

// The keys of a taught recipe.

#include <filesystem>

#include "recipe/entry.h"

namespace foveal::teach {

/// Whether a key says what values the pixels become.
bool is_about_values(const Entry& entry);

/// Throws for a key that a taught recipe could not honour.
void require_teachable(const Entries& stated);

/// Those of a backbone's entries that a taught recipe keeps, then its own, and then the `stated`.
/// An image model gives only its normalisation, since a crop would hide the part's edges. A taught
/// recipe gives all but its threshold and its fallbacks, whose models may differ.
Recipe taught_recipe(const Entries& backbone, const Entries& stated);

/// What a user has added to an earlier taught recipe for the line, such as its rules. Empty for any
/// other file.
Entries line_keys_of(const std::filesystem::path& earlier);

Recipe with_path(const Recipe& recipe, std::string key, const std::filesystem::path& path);

/// For a run that gives the features as they are.
Recipe without_decoder(const Recipe& recipe);

}  // namespace foveal::teach
