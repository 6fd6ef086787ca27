#pragma once

#include "bringup/match/levels.h"

namespace foveal::match {

/// How well a normalisation gives the elements that were seen. From better to worse.
enum class Accuracy { exact, within_tolerance, wrong };

Accuracy accuracy_of(const PreprocessOptions& options, const Mapping& mapping);

/// Copies the divisor, mean, std and quantisation.
void copy_normalization(const PreprocessOptions& from, PreprocessOptions& to);

/// Sets those to the familiar numbers that reproduce the mapping, or else to the shortest. The
/// options' dtype must be set. `given` may be null; its divisor and quantisation are tried first.
void snap_normalization(const Mapping& mapping, const PreprocessOptions* given,
                        PreprocessOptions& options);

/// Sets the pad that comes nearest to the tensor's padding, which it must have.
void snap_pad(const Mapping& mapping, PreprocessOptions& options);

/// Whether an 8-bit tensor gets the pixel bytes, less 128 if it is signed.
bool passes_pixels(const PreprocessOptions& options);

}  // namespace foveal::match
