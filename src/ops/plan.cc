#include "ops/plan.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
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
  if (std::exchange(options.keep_depth, false)) {
    std::ranges::fill(options.pad, 0);
  }
  return options;
}

PreprocessOptions after_steps(PreprocessOptions options) {
  options.region = {};
  options.rotate = 0;
  options.flip = Flip::none;
  options.steps.clear();
  return options;
}

PixelFormat step_format(const PreprocessOptions& options, const ImageSpec& frame) {
  return frame.format == PixelFormat::gray ? frame.format : pixel_format(options.channels);
}

void validate(const PreprocessOptions& options) {
  const auto [width, height] = options.size;
  require((follows_frame(options.fit) && options.size == Size{}) ||
              (std::min(width, height) >= 1 && std::max(width, height) <= kMaxSide),
          "size cannot be {}x{}", width, height);
  require(options.short_side >= 0 && options.short_side <= kMaxSide, "short_side cannot be {}",
          options.short_side);
  require(options.fit != Fit::short_side || options.short_side > 0,
          "the fit short-side needs a short_side");
  require(options.fit != Fit::cover || is_pillow(options.resize),
          "the fit cover is Pillow's ImageOps.fit, so resize must be one of the pillow modes");
  require(options.pillow >= kOldestPillow && options.pillow <= kNewestPillow,
          "pillow must be from {} to {}, not {}", kOldestPillow, kNewestPillow, options.pillow);
  require(options.gain != Gain::nominal || options.fit == Fit::letterbox,
          "only the fit letterbox has a nominal gain");
  require(options.max_side >= 0 && options.max_side <= kMaxSide, "max_side cannot be {}",
          options.max_side);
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
  const Rect& region = options.region;
  require(region == Rect{} ||
              (std::min(region.x, region.y) >= 0 && std::min(region.width, region.height) >= 1),
          "region cannot be {}x{} at ({}, {})", region.width, region.height, region.x, region.y);
  require(options.rotate % 90 == 0, "rotate must be a multiple of 90, not {}", options.rotate);
  require(options.keep_depth || std::ranges::max(options.pad) <= 255,
          "pad cannot be {} without keep_depth", std::ranges::max(options.pad));
  require(!options.keep_depth || size_of(dtype) > 1, "keep_depth needs f32 or f16, not {}",
          name(dtype));
  require(!options.keep_depth || options.steps.empty(), "keep_depth does not go with steps");
}

std::array<std::int64_t, 4> shape_for(const PreprocessOptions& options, Size tensor) {
  const int channels = options.channels == Channels::gray ? 1 : 3;
  if (options.layout == Layout::nchw) {
    return {1, channels, tensor.height, tensor.width};
  }
  return {1, tensor.height, tensor.width, channels};
}

ColorPlan plan_color(const PreprocessOptions& options) {
  return {pixel_format(options.channels), is_pillow(options.resize) ? kPillowGray : kOpenCvGray,
          options.keep_depth};
}

void require_supported(const PreprocessOptions& options, const ImageSpec& frame) {
  if (!is_readable(frame) || frame.format == PixelFormat::hsv) {
    fail(ErrorCode::bad_image,
         "the preprocessor takes 8-bit RGB, grey, YUV and Bayer frames, and 16-bit grey and Bayer, "
         "not {}",
         describe(frame));
  }
  if (options.keep_depth && frame.dtype != DType::u16) {
    fail(ErrorCode::bad_image,
         "preprocess.keep_depth needs grey or Bayer samples of more than 8 bits, not {}",
         describe(frame));
  }
}

ResizePlan resize_for(const PreprocessOptions& options, const Geometry& geometry) {
  const Rect& placed = geometry.placed;
  const Rect content = covered(geometry);
  ResizePlan plan =
      options.fit == Fit::cover
          ? plan_resize(options.resize, geometry.picture, geometry.tensor, content,
                        {options.pillow, cover_box(geometry.picture, geometry.tensor)})
          : plan_resize(options.resize, geometry.picture, placed.size(),
                        {content.x - placed.x, content.y - placed.y, content.width, content.height},
                        {options.pillow});
  plan.is_unrounded = options.keep_depth ||
                      (options.resize == Resize::torch_bilinear && size_of(options.dtype) > 1);
  return plan;
}

Plan::Plan(PreprocessOptions chosen, const ImageSpec& spec, Rect region, const ElementTable& table)
    : options(std::move(chosen)),
      geometry(fit_frame(options, spec.size(), region)),
      content(covered(geometry)),
      pixels{spec, Orientation(geometry.region, options.rotate, options.flip), plan_color(options),
             resize_for(options, geometry)},
      elements(table) {}

TensorRows rows_of(const TensorView& out, std::int64_t index, std::int64_t count, const Plan& plan,
                   Device device) {
  std::array shape = shape_for(plan.options, plan.geometry.tensor);
  shape[0] = count;
  if (!std::ranges::equal(out.shape, shape) || out.dtype != plan.options.dtype) {
    fail(ErrorCode::bad_argument, "the output is {} {}, but this frame gives {} {}",
         name(out.dtype), describe(out.shape), name(plan.options.dtype),
         describe(Shape(shape.begin(), shape.end())));
  }
  require(out.data != nullptr, "the output has no data");
  require(out.memory != Memory::cuda || device.kind == Device::Kind::cuda,
          "{} cannot write to an output in CUDA memory",
          device.kind == Device::Kind::cpu ? "the CPU" : "OpenCL");
  require(out.strides.size() == shape.size(), "the output has {} strides for its 4 axes",
          out.strides.size());

  const auto element = static_cast<std::int64_t>(size_of(out.dtype));
  require(reinterpret_cast<std::uintptr_t>(out.data) % element == 0,
          "the address of {} elements must be a multiple of {}", name(out.dtype), element);
  const bool planar = plan.options.layout == Layout::nchw;
  const std::size_t row_axis = planar ? 2 : 1;
  std::int64_t least = element;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1) {
      const std::int64_t stride = out.strides[axis];
      require(axis > row_axis ? stride == least : stride >= least && stride % element == 0,
              "axis {} of the output has a stride of {} bytes, where it needs {}; only rows and "
              "planes may be padded",
              axis, stride, least);
      least = stride * shape[axis];
    }
  }
  return {.data = static_cast<std::uint8_t*>(out.data) + index * out.strides[0],
          .channel_stride = planar ? out.strides[1] : element,
          .row_stride = out.strides[row_axis],
          .pixel_stride = planar ? element : element * plan.channels()};
}

}  // namespace foveal::ops
