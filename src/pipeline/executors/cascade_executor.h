#pragma once

#include <memory>

#include "pipeline/executors/executor.h"

namespace foveal {

/// Runs the later models on the detections of `inner`. `loaded` must outlive it.
std::unique_ptr<Executor> make_cascade_executor(std::unique_ptr<Executor> inner,
                                                const LoadedModel& loaded);

}  // namespace foveal
