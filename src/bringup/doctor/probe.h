#pragma once

// Tries a library for real, in a `foveal doctor --probe` process of its own.

#include <string>
#include <vector>

#include "bringup/doctor/doctor.h"

namespace foveal::doctor {

struct ProbeResult {
  /// The file that loaded.
  std::string path;
  std::string version;
  std::string proof;
  /// Such as that an earlier copy would not load.
  std::vector<std::string> warnings;
  std::string error;
  /// The process died or hung, as `error` says.
  bool fatal = false;
};

/// The `foveal` command that the options mean.
std::string command_of(const Options& options);

/// Loads a backend as `foveal run` would, and runs a tiny model if its format has one.
ProbeResult probe_backend(const std::string& name, const std::string& device,
                          const Options& options);

/// Loads one file, which must have `function`. A GPU's API is also asked for its devices.
ProbeResult probe_library(const std::string& path, const std::string& function,
                          const Options& options);

/// The child's side, given the words after `--probe`.
[[noreturn]] void answer_probe(const std::vector<std::string>& request);

}  // namespace foveal::doctor
