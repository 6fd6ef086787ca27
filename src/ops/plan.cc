#include "ops/plan.h"

#include <cmath>

#include "core/fail.h"
#include "core/formats.h"
#include "ops/fit.h"

namespace foveal::ops {
namespace {

bool is_divisor(float value) { return std::isfinite(value) && value != 0; }

}  // namespace

PixelFormat pixel_format(Channels channels) {
  if (channels == Channels::gray) {
    return PixelFormat::gray;
  }
  return channels == Channels::rgb ? PixelFormat::rgb : PixelFormat::bgr;
}

PreprocessOptions as_pixels(PreprocessOptions options, DType dtype, Layout layout) {
  const PreprocessOptions plain;
  options.divisor = plain.divisor;
  options.mean = plain.mean;
  options.std = plain.std;
  options.quantization = {1, dtype == DType::i8 ? -128 : 0};
  options.dtype = dtype;
  options.layout = layout;
  return options;
}

void validate(const PreprocessOptions& options) {
  const auto [width, height] = options.size;
  require((options.fit == Fit::none && options.size == Size{}) ||
              (std::min(width, height) >= 1 && std::max(width, height) <= kMaxSide),
          "size cannot be {}x{}", width, height);
  require(options.short_side >= 0 && options.short_side <= kMaxSide, "short_side cannot be {}",
          options.short_side);
  require(options.crop_pct > 0 && std::isfinite(options.crop_pct), "crop_pct cannot be {}",
          options.crop_pct);
  require(options.stride >= 0 && options.stride <= kMaxSide, "stride cannot be {}", options.stride);
  require(is_divisor(options.divisor), "divisor cannot be {}", options.divisor);
  for (std::size_t i = 0; i < options.mean.size(); ++i) {
    require(std::isfinite(options.mean[i]), "mean cannot be {}", options.mean[i]);
    require(is_divisor(options.std[i]), "std cannot be {}", options.std[i]);
  }
  const DType dtype = options.dtype;
  require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::u8 || dtype == DType::i8,
          "dtype must be f32, f16, u8 or i8, not {}", name(dtype));
  require(is_divisor(options.quantization.scale), "the quantisation's scale cannot be {}",
          options.quantization.scale);
}

Plan::Plan(const PreprocessOptions& chosen, const ImageSpec& spec)
    : options(chosen),
      frame(spec),
      geometry(fit_frame(options, frame.size())),
      content(covered(geometry)),
      color{pixel_format(options.channels), is_pillow(options.resize) ? kPillowGray : kOpenCvGray},
      resize(plan_resize(options.resize, frame.size(), geometry.placed.size(),
                         {content.x - geometry.placed.x, content.y - geometry.placed.y,
                          content.width, content.height})),
      elements(tabulate_elements(options)) {
  require(frame.format <= PixelFormat::gray && frame.dtype == DType::u8,
          "the preprocessor takes 8-bit rgb, bgr, rgba, bgra and gray, not {}", describe(frame));
}

}  // namespace foveal::ops
