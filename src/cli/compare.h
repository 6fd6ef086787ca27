#pragma once

#include "bringup/compare/compare.h"
#include "cli/flags.h"

namespace foveal::cli {

/// The flags that set the limits of a comparison.
void add_limit_flags(Flags& flags, compare::Options& options);

}  // namespace foveal::cli
