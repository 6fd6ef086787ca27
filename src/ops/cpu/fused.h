#pragma once

#include <memory>

#include "ops/plan.h"

namespace foveal::ops {

/// The single pass, with the chosen SIMD target, on up to `threads` threads. `plan` must outlive
/// it.
std::unique_ptr<Kernel> make_cpu_kernel(const Plan& plan, int threads);

}  // namespace foveal::ops
