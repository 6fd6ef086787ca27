#pragma once

// Each trial has a process of its own, `foveal selftest --trial`, since drivers crash and hang.

#include "bringup/selftest/selftest.h"
#include "foveal/device.h"

namespace foveal::selftest {

/// One for each device of the kind, or one that fails if there is none.
std::vector<Trial> try_kernels(Device::Kind kind, const Options& options);

/// `keys` have model.path, and those of [run].
Trial try_model(const Recipe& keys, const std::string& image, const Options& options);

/// The child's side, given the words after `--trial`.
[[noreturn]] void answer_trial(const std::vector<std::string>& request);

}  // namespace foveal::selftest
