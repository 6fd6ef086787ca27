#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "engine/job.h"

namespace foveal {

nlohmann::ordered_json json_of(const Reject& reject);

/// A line of `foveal run --json`, with its line end.
std::string json_line(const Source& source, const Outcome& outcome, const Settings& settings);

}  // namespace foveal
