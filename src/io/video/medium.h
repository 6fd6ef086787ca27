#pragma once

// What an input's name leads to.

#include <optional>
#include <string>

#include "io/address.h"
#include "io/bytes.h"
#include "io/video/ffmpeg/module.h"

namespace foveal::video {

/// Nothing for what is no video, such as an image, a folder or a file that is not there. Throws
/// `bad_argument` for a network address that is not RTSP's, or that can be read in two ways.
std::optional<Medium> medium_of(const Address& address);

inline bool is_live(std::optional<Medium> medium) { return medium && medium != Medium::file; }

/// Whether a file that starts so, and is no image, is a video.
bool has_video_signature(Bytes head);

/// A live source's name for files, such as "10.0.0.7_554_main" or "video0". It has no password.
std::string file_stem_of(const Address& address);

}  // namespace foveal::video
