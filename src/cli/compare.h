#pragma once

#include "bringup/compare/compare.h"
#include "cli/flags.h"
#include "cli/page.h"

namespace foveal::cli {

/// The flags that set the limits of a comparison.
void add_limit_flags(Flags& flags, compare::Options& options);

/// Rows that say why a comparison fails, where the two part, and what to do. None for a pass.
void show_failure(const compare::Report& report, Page& page);

}  // namespace foveal::cli
