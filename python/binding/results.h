#pragma once

// Between a Result and the dataclass of that name in foveal.results.

#include "binding.h"
#include "foveal/result.h"

namespace foveal::python {

nb::object to_python(const Result& result);

/// Only what `draw` reads.
Result findings_of(nb::handle result);

}  // namespace foveal::python
