#pragma once

#include "bringup/selftest/checklist.h"
#include "foveal/device.h"

namespace foveal::selftest {

/// Holds the preprocessor to the reference kernel, and the operators to those of the plainest SIMD
/// target, byte for byte. On the CPU it goes through each target, which changes the process's own.
/// Throws if the device does not open.
void check_kernels(Device device, const Checklist& list);

}  // namespace foveal::selftest
