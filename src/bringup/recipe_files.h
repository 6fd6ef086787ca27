#pragma once

#include <filesystem>
#include <vector>

#include "foveal/recipe.h"

namespace foveal {

/// The files that a recipe was read from, and the models, labels and banks that it and its
/// fallbacks name: what a tool must not overwrite. Some may be empty or missing.
std::vector<std::filesystem::path> files_of(const Recipe& recipe);

}  // namespace foveal
