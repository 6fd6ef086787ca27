#pragma once

#include "cli/page.h"
#include "sensors/readings.h"

namespace foveal::cli {

/// A table of sensors. Adds nothing if there are no readings.
void show_readings(std::string_view title, const sensors::Readings& readings, Page& page);

}  // namespace foveal::cli
