#pragma once

#include "bringup/json.h"
#include "foveal/result.h"

namespace foveal::dump {

using foveal::json_of;

/// As the index holds it: not rounded, and without the mask and the outputs' values.
Json json_of(const Result& result);

}  // namespace foveal::dump
