#pragma once

#include "io/depth.h"
#include "io/frame.h"
#include "pipeline/settings.h"

namespace foveal {

/// The largest reduction up to `most` that leaves the model's picture no smaller than it was.
/// `options` must outlive it.
ChooseReduction reduction_for(const PreprocessOptions& options, int most);

/// The recipe's [input] table, and whether it asks for verdicts.
inline ReadOptions reading_of(const Settings& settings) {
  ReadOptions options = settings.input;
  options.is_judged = settings.verdict.enabled;
  return options;
}

/// The frame with the depth that the recipe states. Throws `bad_image` if that does not fit it, or
/// if a verdict needs a depth that nothing states.
template <class Pixels>
Pixels with_depth(Pixels frame, const Settings& settings) {
  frame.bits = checked_bits(frame, reading_of(settings));
  return frame;
}

/// Reads an image as the recipe's [input] table says. The preprocessing must be complete.
inline Frame read_frame(const std::filesystem::path& path, const Settings& settings) {
  return read_frame(path, reading_of(settings),
                    reduction_for(settings.preprocess, settings.reduce));
}

inline Frame decode_frame(Bytes file, const Settings& settings) {
  return decode_frame(file, reading_of(settings),
                      reduction_for(settings.preprocess, settings.reduce));
}

/// Turns the geometry of a frame's pixels into that of the whole frame.
Geometry for_whole_frame(Geometry geometry, Size whole);

}  // namespace foveal
