#pragma once

#include <cstddef>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal::match {

/// The tensor to reproduce, as planes of f32.
struct Target {
  Size size;
  int channels = 3;
  Layout layout = Layout::nchw;
  /// As a recipe can give it, so f32 for f64.
  DType dtype = DType::f32;
  std::vector<float> values;

  [[nodiscard]] std::size_t index(int channel, int y) const {
    return (static_cast<std::size_t>(channel) * size.height + y) * size.width;
  }
  [[nodiscard]] const float* row(int channel, int y) const { return &values[index(channel, y)]; }
};

/// The ways to read a tensor as an image: two for a shape such as [1,3,5,3], and otherwise one.
std::vector<Target> read_targets(const Tensor& tensor);

/// One way in which the training code may have seen the image before it resized it.
struct View {
  ImageView image;
  bool exif = true;
  /// Only its region, rotation, flip and steps are set.
  PreprocessOptions framing;
};

/// The pixels that the options would normalise, in the order of Target::values. They are bytes, or
/// f32 if the resize rounds none.
Tensor pixels_of(const ImageView& image, const PreprocessOptions& options);

inline const std::uint8_t* first_pixel(const Tensor& pixels) {
  return static_cast<const std::uint8_t*>(pixels.view().data);
}

}  // namespace foveal::match
