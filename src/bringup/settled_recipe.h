#pragma once

#include "foveal/recipe.h"

namespace foveal {

/// The recipe with the keys that say how its first choice's outputs are read, for a model that is
/// made from that one. It loads the model on the CPU. If that fails, or leaves something open,
/// there is a warning and no key is added.
Recipe with_settled_keys(const Recipe& recipe);

}  // namespace foveal
