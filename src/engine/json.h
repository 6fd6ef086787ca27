#pragma once

#include <string>

#include "engine/job.h"

namespace foveal {

/// A line of `foveal run --json`, with its line end.
std::string json_line(const Source& source, const Outcome& outcome, const Settings& settings);

}  // namespace foveal
