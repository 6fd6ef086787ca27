#pragma once

// Between a Result and the dataclass of that name in foveal.results.

#include <span>

#include "binding.h"
#include "foveal/result.h"

namespace foveal::python {

nb::object to_python(const Result& result);
nb::list to_python(std::span<const Part> parts);
/// Their parts.
nb::list to_python(std::span<const SourceEnd> endings);

/// The way back, which shares no Python memory.
Result from_python(nb::handle given);

}  // namespace foveal::python
