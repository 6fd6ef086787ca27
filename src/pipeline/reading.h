#pragma once

#include "io/frame.h"
#include "pipeline/settings.h"

namespace foveal {

/// The largest reduction up to `most` that leaves the model's picture no smaller than it was.
/// `options` must outlive it.
ChooseReduction reduction_for(const PreprocessOptions& options, int most);

/// Reads an image as the recipe's [input] table says. The preprocessing must be complete.
inline Frame read_frame(const std::filesystem::path& path, const Settings& settings) {
  return read_frame(path, settings.input, reduction_for(settings.preprocess, settings.reduce));
}

inline Frame decode_frame(Bytes file, const Settings& settings) {
  return decode_frame(file, settings.input, reduction_for(settings.preprocess, settings.reduce));
}

/// Turns the geometry of a frame's pixels into that of the whole frame.
Geometry for_whole_frame(Geometry geometry, Size whole);

}  // namespace foveal
