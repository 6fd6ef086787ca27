#pragma once

#include <memory>

#include "pipeline/executors/executor.h"

namespace foveal {

/// Preprocesses, infers and decodes, with one session of one model.
std::unique_ptr<Executor> make_model_executor(const LoadedModel& loaded, bool warms_up);

}  // namespace foveal
