#pragma once

#include <memory>

#include "pipeline/executors/executor.h"

namespace foveal {

/// Adds the codes in each part to the results of `inner`, which is null for a recipe with no model.
/// `loaded` must outlive it.
std::unique_ptr<Executor> make_code_executor(std::unique_ptr<Executor> inner,
                                             const LoadedModel& loaded);

}  // namespace foveal
