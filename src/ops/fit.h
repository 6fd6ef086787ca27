#pragma once

#include "foveal/preprocess.h"

namespace foveal::ops {

/// Whether the tensor's size comes from the frame's, and not from the options.
constexpr bool follows_frame(Fit fit) { return fit == Fit::none || fit == Fit::short_side; }

/// Whether part of the picture may be kept out of the tensor.
constexpr bool crops(Fit fit) { return fit == Fit::crop || fit == Fit::cover; }

/// Where the options place this region of a frame in the tensor. An empty region is all of it.
Geometry fit_frame(const PreprocessOptions& options, Size frame, Rect region);

/// The part of a picture that `Fit::cover` resizes, with the edges that Pillow takes.
Box cover_box(Size picture, Size tensor);

/// The whole pixels that a box touches within the frame: at least one.
Rect region_around(const Box& box, Size frame);

/// The part of the tensor that the frame covers; the rest is padding.
Rect covered(const Geometry& geometry);

}  // namespace foveal::ops
