#pragma once

#include "ops/opencl/api.h"

namespace foveal::ops::opencl {

/// The kernels, built for a device. The driver's binary is kept in the user's cache folder, since
/// compiling takes seconds on a board.
Owned<cl_program> build_kernels(cl_context context, cl_device_id device);

}  // namespace foveal::ops::opencl
