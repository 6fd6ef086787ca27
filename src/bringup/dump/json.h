#pragma once

#include "foveal/result.h"
#include "io/json.h"

namespace foveal::dump {

using foveal::json_of;

/// As the index holds it: not rounded, and without the mask and the outputs' values.
Json json_of(const Result& result);

}  // namespace foveal::dump
