#pragma once

// The parts that readers and resizers are put together from. Each is compiled for every SIMD
// target, and these functions return the chosen one's.

#include "ops/cpu/rows.h"

namespace foveal::ops {

/// Reads an 8-bit gray, rgb, bgr, rgba or bgra frame. Plane i is sample `order[i]` of a pixel.
RowSourcePtr make_packed_reader(const ImageSpec& frame, std::span<const int> order,
                                std::span<const int> columns);

/// These two give red, green and blue, or the reverse if `color.to` starts with blue.
RowSourcePtr make_yuv_reader(const ImageSpec& frame, const ColorPlan& color,
                             std::span<const int> columns);
/// For Bayer frames, and for grey ones of more than 8 bits.
RowSourcePtr make_sensor_reader(const ImageSpec& frame, const ColorPlan& color,
                                std::span<const int> columns);

/// Reads these columns of a picture that is a quarter turn from its frame.
RowSourcePtr make_turned_reader(const PixelPlan& plan, std::span<const int> columns);

/// `input` has red, green and blue planes.
RowSourcePtr make_gray_stage(RowSourcePtr input, GrayWeights weights);

/// `input` has both columns of each output, side by side.
RowSourcePtr make_linear_stage(RowSourcePtr input, const ResizePlan& plan);

/// The same as a linear stage after a packed reader of three planes, in one loop.
RowSourcePtr make_packed_linear(const PixelPlan& plan, std::span<const int> order,
                                std::span<const int> columns);

/// `input` has the columns from `x.lowest_index()` to `x.highest_index()`, and rows up to
/// `last_row`.
RowSourcePtr make_pillow_x_stage(RowSourcePtr input, const Taps& x, int last_row);
RowSourcePtr make_pillow_y_stage(RowSourcePtr input, const Taps& y);

/// For `Arithmetic::area` and `box_mean`. `input` has the same columns as for Pillow.
RowSourcePtr make_area_stage(RowSourcePtr input, const ResizePlan& plan);

}  // namespace foveal::ops
