#pragma once

#include "core/shared_library.h"
#include "io/video/ffmpeg/module.h"

namespace foveal::video {

/// Of libavformat, in the releases that there is a module for. FFmpeg's other libraries lie beside
/// it.
const LibrarySpec& ffmpeg_spec();

/// Then the files beside that libavformat are loaded ahead of it.
bool is_in_wheel(const std::filesystem::path& library);

/// Loads FFmpeg and the module that fits it, the first time. A failure is `runtime_missing`.
const Module& video_module();

}  // namespace foveal::video
