#pragma once

#include <string>
#include <vector>

#include "io/json.h"

namespace foveal {

/// The report of `python -m foveal ARGUMENTS --json`. Its error is thrown, as `runtime_missing` if
/// it lacks a package, and otherwise as `bad_model`.
Json run_python_command(const std::string& python, std::vector<std::string> arguments,
                        double most_seconds);

}  // namespace foveal
