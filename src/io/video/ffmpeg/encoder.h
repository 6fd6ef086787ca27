#pragma once

#include "module.h"

namespace foveal::video {

Encoder* create_encoder(const char* path);

}  // namespace foveal::video
