#pragma once

#include <cstddef>
#include <cstdint>

#include "foveal/preprocess.h"
#include "ops/normalize.h"
#include "ops/pixel_plan.h"

namespace foveal::ops {

/// Throws `bad_argument`, naming the member, unless the options make sense.
void validate(const PreprocessOptions& options);

PixelFormat pixel_format(Channels channels);

/// As a batch of one.
std::array<std::int64_t, 4> shape_for(const PreprocessOptions& options, Size tensor);

ColorPlan plan_color(const PreprocessOptions& options);

/// Throws `bad_image` unless the options can take frames like this.
void require_supported(const PreprocessOptions& options, const ImageSpec& frame);

/// The same options with 8-bit pixels and nothing normalised. An i8 element is its pixel less 128.
PreprocessOptions as_pixels(PreprocessOptions options, DType dtype, Layout layout);

/// The format of the images that the options' steps work on.
PixelFormat step_format(const PreprocessOptions& options, const ImageSpec& frame);

/// The options that are left to apply after those.
PreprocessOptions after_steps(PreprocessOptions options);

/// The resize of the pixels that land in the tensor.
ResizePlan resize_for(const PreprocessOptions& options, const Geometry& geometry);

/// Everything about preprocessing frames of one kind that does not depend on the device.
struct Plan {
  /// The options have no steps.
  Plan(const PreprocessOptions& chosen, const ImageSpec& spec, Rect region)
      : Plan(chosen, spec, region, tabulate_elements(chosen)) {}
  Plan(PreprocessOptions chosen, const ImageSpec& spec, Rect region, const ElementTable& table);

  PreprocessOptions options;
  Geometry geometry;
  /// The part of the tensor that `pixels` fills.
  Rect content;
  PixelPlan pixels;
  ElementTable elements;

  [[nodiscard]] int channels() const { return options.channels == Channels::gray ? 1 : 3; }
};

/// A frame, and the region of it that takes the place of the options'.
struct Piece {
  ImageView frame;
  Rect region;
};

/// One image of a tensor, in either layout. A row's elements have no gaps.
struct TensorRows {
  std::uint8_t* data;
  std::ptrdiff_t channel_stride;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t pixel_stride;

  [[nodiscard]] std::uint8_t* at(int channel, int y, int x = 0) const {
    return data + channel * channel_stride + y * row_stride + x * pixel_stride;
  }
};

/// Image `index` of a batch of `count`. Throws `bad_argument` unless `out` suits the plan, and the
/// device can write to it.
TensorRows rows_of(const TensorView& out, std::int64_t index, std::int64_t count, const Plan& plan,
                   Device device = {});

/// A plan made ready for the CPU.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  virtual void run(const ImageView& frame, const TensorRows& out) = 0;
};

}  // namespace foveal::ops
