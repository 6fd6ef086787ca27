#pragma once

#include "sensors/readings.h"
#include "serve/metrics.h"

namespace foveal::serve {

/// Adds the box's readings to the gauges of one scrape.
void report_sensors(const sensors::Readings& readings, Metrics& snapshot);

}  // namespace foveal::serve
