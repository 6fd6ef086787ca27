// Frames on their way into a baked model.

#include <array>
#include <cstdint>
#include <string>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "foveal/ops.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/baked.h"

namespace foveal {
namespace {

/// Between two layouts of YUV. Each sample of `to` is the one that covers its first pixel.
void copy_yuv_samples(const ImageView& from, const MutableImageView& to) {
  for (std::size_t i = 0; i < 3; ++i) {
    const ops::SampleSite in = ops::yuv_sites(from.format)[i];
    const ops::SampleSite out = ops::yuv_sites(to.format)[i];
    for (int y = 0; y < to.height; y += 1 << out.y_shift) {
      const std::uint8_t* source = from.row(y >> in.y_shift, in.plane) + in.offset;
      std::uint8_t* target = to.row(y >> out.y_shift, out.plane) + out.offset;
      for (int x = 0; x < to.width >> out.x_shift; ++x) {
        target[x * out.step] = source[x * in.step];
      }
    }
  }
}

/// The operator encodes only planes, which need an even height, so each row is given twice.
void encode_yuv422(const ImageView& rgb, const MutableImageView& to) {
  ImageSpec planes = to;
  planes.format = PixelFormat::i420;
  planes.height = 2;
  const Image encoded(planes);
  const Image twice({rgb.format, rgb.width, 2});
  for (int y = 0; y < to.height; ++y) {
    ops::resize(ops::crop(rgb, {0, y, rgb.width, 1}), twice, Resize::opencv_nearest);
    ops::cvt_color(twice, encoded);
    copy_yuv_samples(encoded, ops::crop(to, {0, y, to.width, 1}));
  }
}

}  // namespace

bool is_bakeable(const ImageSpec& frame) {
  return frame.dtype == DType::u8 && !is_bayer(frame.format) && frame.format != PixelFormat::hsv;
}

std::string raw_text(const ImageSpec& frame) {
  return fmt::format("{}:{}x{}{}{}", name(frame.format), frame.width, frame.height,
                     frame.matrix == YuvMatrix::bt709 ? ":matrix=bt709" : "",
                     frame.range == YuvRange::full ? ":range=full" : "");
}

std::array<std::int64_t, 4> baked_shape(const ImageSpec& frame) {
  const int rows = plane_count(frame.format) > 1 ? frame.height / 2 * 3 : frame.height;
  return {1, rows, frame.width, channel_count(frame.format)};
}

bool convert_frame(const ImageView& from, const MutableImageView& to) {
  const bool has_full_colour = !is_yuv(to.format) && to.format != PixelFormat::gray;
  const bool codes_alike =
      !is_yuv(to.format) || (from.matrix == to.matrix && from.range == to.range);
  if (has_full_colour || (from.format == to.format && codes_alike)) {
    ops::cvt_color(from, to);
    return true;
  }
  if (is_yuv(from.format) && is_yuv(to.format) && codes_alike) {
    copy_yuv_samples(from, to);
    return plane_count(from.format) > 1 || plane_count(to.format) == 1;
  }
  const Image rgb({PixelFormat::rgb, from.width, from.height});
  ops::cvt_color(from, rgb);
  if (channel_count(to.format) == 2) {
    encode_yuv422(rgb, to);
  } else {
    ops::cvt_color(rgb, to);
  }
  return false;
}

void fill_baked_input(const ImageView& frame, const ImageSpec& baked, const TensorView& input) {
  validate(frame);
  ops::require_supported({}, frame);
  if (frame.size() != baked.size()) {
    fail(ErrorCode::bad_image,
         "the image is {}x{}, and the model was baked for frames of {}x{}; bake the original for "
         "this size, or with --normalize-only for any",
         frame.width, frame.height, baked.width, baked.height);
  }
  // An NPU may pad its rows.
  const Tensor packed = input.is_dense() ? Tensor() : Tensor(DType::u8, input.shape);
  auto* bytes = static_cast<std::uint8_t*>(input.is_dense() ? input.data : packed.view().data);
  if (!convert_frame(frame, MutableImageView::over(baked, bytes, buffer_size(baked)))) {
    const std::string change = fmt::format("{} to {}", raw_text(frame), raw_text(baked));
    warn_once("baked " + change,
              fmt::format("the model was baked for other frames, so these are converted from {}, "
                          "which can change their colours",
                          change));
  }
  if (!input.is_dense()) {
    copy_elements(packed, input);
  }
}

}  // namespace foveal
