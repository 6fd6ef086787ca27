#include "bringup/selftest/kernel_cases.h"

#include <algorithm>
#include <random>

#include "core/fail.h"
#include "core/formats.h"
#include "core/half.h"
#include "ops/reference.h"

namespace foveal::selftest {
namespace {

/// The other options take turns, at periods that share no factor with the modes'.
PreprocessOptions options_for(int number) {
  constexpr std::array kTypes{DType::f32, DType::f16, DType::u8, DType::f32, DType::i8};
  constexpr std::array kFits{Fit::letterbox, Fit::stretch, Fit::crop};
  PreprocessOptions options{.size = {70, 45},
                            .fit = kFits[number % 3],
                            .resize = static_cast<Resize>(number % kResizeCount),
                            .channels = static_cast<Channels>(number / 3 % 3),
                            .pad = {114, 114, 114},
                            .divisor = 255,
                            .layout = number % 7 < 4 ? Layout::nchw : Layout::nhwc,
                            .dtype = kTypes[number % 5],
                            .rotate = number % 11 % 4 * 90,
                            .flip = static_cast<Flip>(number % 13 % 4)};
  if (size_of(options.dtype) == 1) {
    return ops::as_pixels(options, options.dtype, options.layout);
  }
  if (options.channels != Channels::gray) {
    options.mean = {0.485F, 0.456F, 0.406F};
    options.std = {0.229F, 0.224F, 0.225F};
  }
  return options;
}

}  // namespace

Image noise(const ImageSpec& spec) {
  static std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const Image image(spec);
  const std::size_t size = buffer_size(spec);
  const auto real = [] { return static_cast<float>(random() % 60'000) / 200 - 20; };
  if (spec.dtype == DType::f32) {
    std::generate_n(reinterpret_cast<float*>(image.row(0)), size / 4, real);
  } else if (spec.dtype == DType::f16) {
    std::generate_n(reinterpret_cast<std::uint16_t*>(image.row(0)), size / 2,
                    [&] { return float_to_half(real()); });
  } else {
    std::generate_n(image.row(0), size, [] { return random() >> 8; });
  }
  return image;
}

std::vector<PreprocessCase> preprocess_cases() {
  std::vector<PreprocessCase> cases;
  const auto add = [&](ImageSpec spec) {
    const int number = static_cast<int>(cases.size());
    PreprocessCase& added = cases.emplace_back(
        fmt::format("case {}, from {} {}", number, name(spec.format), name(spec.dtype)),
        options_for(number));
    added.options.keep_depth = spec.dtype == DType::u16 && size_of(added.options.dtype) > 1;
    for (const Size size : {Size{202, 118}, Size{26, 34}, Size{140, 90}}) {
      spec.width = size.width;
      spec.height = size.height;
      added.frames.push_back(noise(spec));
    }
  };
  for (const PixelFormat format : kCameraFormats) {
    for (int mode = 0; mode < kResizeCount; ++mode) {
      add({.format = format,
           .matrix = static_cast<YuvMatrix>(mode % 2),
           .range = static_cast<YuvRange>(mode / 2 % 2)});
    }
  }
  for (int mode = 0; mode < 2 * kResizeCount; ++mode) {
    add({.format = PixelFormat::gray, .dtype = DType::u16});
  }
  return cases;
}

bool equals_reference(const PreprocessOptions& options, const ImageView& frame,
                      const Tensor& tensor, std::size_t index) {
  const ops::Plan plan(options, frame, options.region);
  Shape shape = tensor.shape();
  shape[0] = 1;
  const Tensor wanted(options.dtype, shape);
  ops::make_reference_kernel(plan)->run(frame, ops::rows_of(wanted, 0, 1, plan));
  const std::size_t size = wanted.bytes().size();
  return std::ranges::equal(wanted.bytes(), tensor.bytes().subspan(index * size, size));
}

}  // namespace foveal::selftest
