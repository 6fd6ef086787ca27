#pragma once

#include "foveal/recipe.h"

namespace foveal::cli {

/// `foveal run` with no INPUT: the recipe's station, with a line for each part and no HTTP. Each
/// source ends after `frames`, unless that is 0.
int run_station(const Recipe& recipe, int frames, bool json);

}  // namespace foveal::cli
