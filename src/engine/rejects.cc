#include "engine/rejects.h"

namespace foveal {

Rejects::Rejects(const Settings& /*settings*/) {}

void Rejects::consider(const Source& /*source*/, const Frame& /*frame*/,
                       const Outcome& /*outcome*/) {}

}  // namespace foveal
