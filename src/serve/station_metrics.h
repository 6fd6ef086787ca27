#pragma once

#include "serve/metrics.h"
#include "station/status.h"

namespace foveal::serve {

void report_station(std::string_view model, const station::Status& status, Metrics& snapshot);

}  // namespace foveal::serve
