#pragma once

#include "backends/backend.h"
#include "recipe/table.h"

namespace foveal {

/// The keys of [run] and [run.cuda] that a backend gets.
const Table<RunOptions>& run_table();

}  // namespace foveal
