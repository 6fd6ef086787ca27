#pragma once

// How many bits of a 16-bit sample are in use.

#include "foveal/io.h"
#include "io/codecs/codec.h"

namespace foveal {

/// Throws `bad_image` if an image that does not tell its depth is to be judged, and the options do
/// not tell it either.
void require_stated_depth(const ReadOptions& options);

/// The `bits` with which to read a frame that came from no image file. Throws `bad_image` if its
/// samples or its format contradict them. Samples on a GPU are not looked at.
int checked_bits(const ImageView& frame, const ReadOptions& options);

/// Applies `bits` and `keep_depth` to a file's u16 image.
Image apply_depth(const Decoded& decoded, const ReadOptions& options);

/// The frame with the depth that the options state. Throws `bad_image` if that does not fit it, or
/// if a verdict needs a depth that nothing states.
template <class Pixels>
Pixels with_depth(Pixels frame, const ReadOptions& options) {
  frame.bits = checked_bits(frame, options);
  return frame;
}

}  // namespace foveal
