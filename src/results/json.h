#pragma once

// A result as JSON, from its columns.

#include <span>
#include <string>

#include "foveal/result.h"
#include "io/json.h"

namespace foveal {

Json json_of(const Reject& reject);
Json json_of(const Part& part);
/// By name.
Json json_of(std::span<const Count> counts);
Json json_of(std::span<const Later> later);

/// Adds what `foveal run --json` says of a result, in its order, up to the times. `files` are as in
/// an Answer.
void add_result(const Result& result, std::span<const std::string> files, Json& line);
void add_timings(const Timings& ms, Json& line);

/// For a result that is stored or compared: no number is rounded, every list is there, and a tensor
/// has only its name. Images are left out.
Json exact_json_of(const Result& result);

/// The way back. Its tensors have no values.
Result result_from(const Json& exact);

}  // namespace foveal
