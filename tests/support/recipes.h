#pragma once

// The cases on which each way of preprocessing must equal the reference.

#include <algorithm>
#include <vector>

#include "foveal/preprocess.h"
#include "support/guarded.h"

namespace foveal::test {

inline void choose_normalisation(Random& random, PreprocessOptions& options) {
  options.dtype = random.one_of({DType::f32, DType::f32, DType::f16, DType::u8, DType::i8});
  options.divisor = random.one_of({1.F, 255.F, 127.5F, 3.3F});
  if (random.coin()) {
    options.mean = random.one_of<std::array<float, 3>>({{.485F, .456F, .406F}, {1, 1, 1}});
    options.std = random.one_of<std::array<float, 3>>({{.229F, .224F, .225F}, {1, 128, -2}});
  }
  options.quantization = random.one_of<Quantization>(
      {{}, {1 / 255.F, -128}, {1, -128}, {2, 3}, {0.0186F, 114}, {1e-9F, 0}});
}

inline PreprocessOptions random_options(Random& random) {
  PreprocessOptions options{.size = {random.side(), random.side()},
                            .fit = random.up_to(Fit::none),
                            .short_side = random.coin() ? random.side() : 0,
                            .crop_mode = random.up_to(CropMode::border),
                            .anchor = random.up_to(Anchor::top_left),
                            .upscale = random.coin(),
                            .stride = random.one_of({0, 0, 8}),
                            .resize = random.up_to(Resize::torch_bilinear),
                            .channels = random.up_to(Channels::gray),
                            .pad = {114, 0, 255},
                            .layout = random.up_to(Layout::nhwc)};
  options.size = options.fit == Fit::none ? Size{} : options.size;
  options.pillow = random.between(kOldestPillow, kNewestPillow);
  if (options.fit == Fit::crop && options.resize >= Resize::pillow_nearest && random.coin()) {
    options.fit = Fit::cover;
  }
  choose_normalisation(random, options);
  return options;
}

inline ImageSpec random_camera(Random& random) {
  ImageSpec spec{random.up_to(PixelFormat::bayer_gbrg), random.side(), random.side()};
  spec.format = spec.format == PixelFormat::hsv ? PixelFormat::gray : spec.format;
  if (is_yuv(spec.format)) {
    spec = {spec.format, round_up(spec.width, 2),        round_up(spec.height, 2),    DType::u8,
            16,          random.up_to(YuvMatrix::bt709), random.up_to(YuvRange::full)};
  } else if (channel_count(spec.format) == 1) {
    const int least = is_bayer(spec.format) ? 3 : 1;
    spec = {spec.format, std::max(spec.width, least), std::max(spec.height, least),
            random.one_of({DType::u8, DType::u16}), random.one_of({10, 12, 16})};
  }
  return spec;
}

/// Any region, turn and flip, and at times all of a deep frame's bits.
inline PreprocessOptions random_options(Random& random, const ImageSpec& frame) {
  PreprocessOptions options = random_options(random);
  if (random.coin()) {
    Rect& region = options.region;
    region = {random.between(0, frame.width - 1), random.between(0, frame.height - 1)};
    region.width = random.between(1, frame.width - region.x);
    region.height = random.between(1, frame.height - region.y);
  }
  options.rotate = random.one_of({0, 0, 90, 180, -90});
  options.flip = random.up_to(Flip::both);
  options.keep_depth = frame.dtype == DType::u16 && size_of(options.dtype) > 1 && random.coin();
  return options;
}

/// From and to: whole ratios, slivers, and Pillow's other order of passes.
inline std::vector<std::pair<Size, Size>> special_resizes() {
  return {{{130, 20}, {65, 10}}, {{210, 9}, {70, 3}}, {{280, 35}, {70, 5}}, {{33, 7}, {99, 21}},
          {{3, 400}, {5, 40}},   {{2000, 2}, {3, 3}}, {{300, 300}, {1, 1}}, {{70, 90}, {70, 31}}};
}

/// All the bytes of a tensor with `gap` elements after each row, gaps included.
inline std::vector<std::uint8_t> tensor_bytes(const PreprocessOptions& options,
                                              const ImageView& frame, int gap, int threads = 1) {
  Preprocessor preprocessor(options, threads);
  TensorView out = TensorView::dense(nullptr, options.dtype, preprocessor.shape(frame.size()));
  const int row_axis = options.layout == Layout::nchw ? 2 : 1;
  out.strides[row_axis] += gap * static_cast<int>(size_of(options.dtype));
  for (int axis = row_axis - 1; axis >= 0; --axis) {
    out.strides[axis] = out.strides[axis + 1] * out.shape[axis + 1];
  }
  const GuardedBytes memory(out.strides[0], frame.width % 2 == 0);
  out.data = memory.bytes().data();
  // The second run shows any state that the first left behind.
  for (int run = 0; run < 2; ++run) {
    std::ranges::fill(memory.bytes(), 0xa5);
    preprocessor.run(frame, out);
  }
  return {memory.bytes().begin(), memory.bytes().end()};
}

}  // namespace foveal::test
