#include "bringup/match/target.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "ops/plan.h"

namespace foveal::match {
namespace {

bool counts_channels(std::int64_t axis) { return axis == 1 || axis == 3; }

/// Without a batch axis, and with one for the channel of a bare grey plane.
Shape three_axes(const Shape& shape) {
  if (shape.size() == 2) {
    return {1, shape[0], shape[1]};
  }
  if (shape.size() == 4 && shape[0] > 0) {
    require(shape[0] == 1, "the tensor is {}, a batch of {}; save only this image's, as batch[0]",
            describe(shape), shape[0]);
    return {shape.begin() + 1, shape.end()};
  }
  return shape;
}

std::vector<float> to_planes(const std::vector<float>& packed, std::size_t channels) {
  std::vector<float> planes(packed.size());
  const std::size_t area = packed.size() / channels;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t i = 0; i < area; ++i) {
      planes[channel * area + i] = packed[i * channels + channel];
    }
  }
  return planes;
}

}  // namespace

std::vector<Target> read_targets(const Tensor& tensor) {
  const DType dtype = tensor.dtype() == DType::f64 ? DType::f32 : tensor.dtype();
  require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::u8 || dtype == DType::i8,
          "the tensor is {}, and a recipe gives f32, f16, u8 or i8; save it as the model takes it",
          name(dtype));
  const Shape axes = three_axes(tensor.shape());
  require(axes.size() == 3 && (counts_channels(axes[0]) || counts_channels(axes[2])) &&
              std::ranges::min(axes) > 0 && std::ranges::max(axes) <= kMaxSide,
          "the tensor is {}, but an image gives [1,C,H,W] or [1,H,W,C] with C of 1 or 3",
          describe(tensor.shape()));

  TensorView elements = tensor;
  elements.quantization.reset();
  std::vector<float> scratch;
  const std::span<const float> floats = as_floats(elements, scratch);
  const std::vector values(floats.begin(), floats.end());
  const auto damaged = std::ranges::count_if(values, [](float v) { return !std::isfinite(v); });
  require(damaged == 0, "{} of the tensor's {} elements are NaN or infinite, which no image gives",
          damaged, values.size());

  const std::vector<int> n(axes.begin(), axes.end());
  std::vector<Target> targets;
  if (counts_channels(n[0])) {
    targets.push_back({{n[2], n[1]}, n[0], Layout::nchw, dtype, values});
  }
  if (counts_channels(n[2])) {
    targets.push_back({{n[1], n[0]}, n[2], Layout::nhwc, dtype, to_planes(values, n[2])});
  }
  return targets;
}

Tensor pixels_of(const ImageView& image, const PreprocessOptions& options) {
  const DType dtype = options.resize == Resize::torch_bilinear ? DType::f32 : DType::u8;
  return Preprocessor(ops::as_pixels(options, dtype, Layout::nchw)).run(image);
}

}  // namespace foveal::match
