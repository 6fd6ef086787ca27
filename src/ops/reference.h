#pragma once

#include <memory>

#include "ops/plan.h"

namespace foveal::ops {

/// Plain loops that convert, resize and normalise one after another: the oracle for every fast
/// kernel. `plan` must outlive the result.
std::unique_ptr<Kernel> make_reference_kernel(const Plan& plan);

}  // namespace foveal::ops
