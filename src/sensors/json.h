#pragma once

#include "io/json.h"
#include "sensors/readings.h"

namespace foveal::sensors {

Json json_of(const Readings& readings);

}  // namespace foveal::sensors
