#pragma once

#include <memory>

#include "pipeline/executors/executor.h"

namespace foveal {

/// Runs each frame as overlapping tiles through `inner`, `batch` at a time, and merges their
/// results, as SAHI does. `resolved` must outlive it.
std::unique_ptr<Executor> make_tile_executor(std::unique_ptr<Executor> inner,
                                             const Resolved& resolved, std::size_t batch);

}  // namespace foveal
