#pragma once

#include "sources/source_keys.h"

namespace foveal::aravis {

/// Sets a camera's trigger and its features. What the camera does not have or does not take is
/// `bad_recipe`.
void configure(void* camera, const SourceSettings& source);

}  // namespace foveal::aravis
