#pragma once

#include "core/shared_library.h"
#include "io/video/ffmpeg/module.h"

namespace foveal::video {

const LibrarySpec& module_spec();

/// Loads it the first time. A failure is `runtime_missing`.
const Module& video_module();

}  // namespace foveal::video
