#pragma once

#include "backends/backend.h"
#include "backends/executorch/module.h"

namespace foveal::executorch {

const Backend& backend();
const LibrarySpec& library_spec();

/// These load the runtime, its kernels and Foveal's module on first use.
const Module& module();
const std::string& version();

/// Sizes the process's one thread pool, and keeps it so while the result lives. Methods point into
/// the pool, so one that may be in use is left alone, with a warning if it is too large.
std::shared_ptr<void> hold_pool(int threads);

}  // namespace foveal::executorch
