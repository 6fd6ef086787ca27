#pragma once

#include "bringup/compare/compare.h"
#include "bringup/json.h"

namespace foveal::compare {

/// What `to_json` prints, for another report to nest.
Json as_json(const Report& report);

}  // namespace foveal::compare
