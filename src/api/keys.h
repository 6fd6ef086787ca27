#pragma once

#include "recipe/keys.h"

namespace foveal {

/// The keys of all the layers, table by table.
KeyList all_keys();

}  // namespace foveal
