#pragma once

#include "backends/backend.h"
#include "bringup/selftest/checklist.h"

namespace foveal::selftest {

/// Holds a backend to the contract in backends/backend.h, with any model and on any hardware.
/// `image`, if there is one, is among the inputs: a detector with NMS finds nothing in noise.
void check_conformance(const std::filesystem::path& model, RunOptions options,
                       const std::filesystem::path& image, const Checklist& list);

}  // namespace foveal::selftest
