#pragma once

#include "cli/flags.h"
#include "io/video/reader.h"

namespace foveal::cli {

inline void add_video_flags(Flags& flags, video::Options& options) {
  flags.add({"--video-option", "KEY=VALUE", &options.ffmpeg,
             "Give FFmpeg an option, such as video_size=1280x720 or rtsp_transport=udp"});
  flags.add({"--timeout", "S", &options.timeout,
             "Take a live source for gone after this silence; default: 10"});
}

}  // namespace foveal::cli
