#pragma once

// Seeded cases for the preprocessor. bench/cuda builds this file too, without the CPU's kernels.

#include <array>
#include <string>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal::selftest {

inline constexpr auto kCameraFormats = [] {
  using enum PixelFormat;
  return std::array{rgb,  bgr,  rgba, bgra,       gray,       nv12,       nv21,
                    i420, yuyv, uyvy, bayer_rggb, bayer_bggr, bayer_grbg, bayer_gbrg};
}();
inline constexpr int kResizeCount = static_cast<int>(Resize::torch_bilinear) + 1;

/// Random samples, finite if they are floats. Each process gets the same ones in turn.
Image noise(const ImageSpec& spec);

struct PreprocessCase {
  std::string title;
  PreprocessOptions options;
  /// They shrink, grow, and shrink by a whole ratio.
  std::vector<Image> frames;
};

/// Each format with each resize.
std::vector<PreprocessCase> preprocess_cases();

/// Whether `tensor`, a batch on the host, has the reference kernel's bytes for `frame` at `index`.
bool equals_reference(const PreprocessOptions& options, const ImageView& frame,
                      const Tensor& tensor, std::size_t index);

}  // namespace foveal::selftest
