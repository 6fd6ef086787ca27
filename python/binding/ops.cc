// The operators that take an image to an image.

#include <nanobind/stl/array.h>

#include <algorithm>

#include "arguments.h"
#include "core/formats.h"
#include "cuda_array.h"
#include "pipeline/preprocessing/keys.h"

namespace foveal::python {
namespace {

using namespace nb::literals;
using nb::handle;

/// Runs `op` into `out`, or into a new array, as an image like `spec`.
template <class Op, class... Arguments>
nb::object apply(Op op, const Pixels& in, const ImageSpec& spec, handle out, Effort effort,
                 const Arguments&... arguments) {
  Shape shape = array_shape(spec);
  if (in.has_lone_channel() && spec.format == in.format) {
    shape.push_back(1);
  }
  const Array result = output_array(out, spec.dtype, shape, in.gpu());
  const MutableImageView view = image_over(result, spec, "out");
  without_gil([&] { op(in, view, arguments..., effort.work(in.gpu(), result.gpu)); });
  return result.object;
}

ImageSpec sized(ImageSpec spec, Size size) {
  spec.width = size.width;
  spec.height = size.height;
  return spec;
}

/// With None, `spec` as it is.
ImageSpec typed(ImageSpec spec, handle dtype) {
  spec.dtype = dtype.is_none() ? spec.dtype : to_dtype(dtype);
  return spec;
}

nb::object cvt_color(handle image, Word source, Word target, handle out, int threads,
                     DeviceName device) {
  const Pixels in = frame_of(image, source);
  ImageSpec spec = sized(parse_spec(target), in.size());
  if (in.dtype == DType::f32 || in.dtype == DType::f16) {
    spec.dtype = in.dtype;
  }
  return apply(ops::cvt_color, in, spec, out, {threads, device});
}

nb::object convert_type(handle image, handle dtype, float scale, float offset, handle out,
                        int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::convert_type, in, typed(in, dtype), out, {threads, device}, scale, offset);
}

nb::object to_planar(handle image, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  const Array result =
      output_array(out, in.dtype, {channel_count(in.format), in.height, in.width}, in.gpu());
  const ops::Work work = Effort{threads, device}.work(in.gpu(), result.gpu);
  without_gil([&] { ops::to_planar(in, result, work); });
  return result.object;
}

nb::object from_planar(handle planes, handle out, int threads, DeviceName device) {
  const Array in = view_array(planes, "planes");
  const std::int64_t channels = in.shape.size() == 3 ? in.shape[0] : 0;
  require(
      (channels == 1 || channels == 3 || channels == 4) && std::ranges::max(in.shape) <= kMaxSide,
      "planes must have the shape (channels, height, width) with 1, 3 or 4 channels, not {}",
      tuple_text(in.shape));
  const PixelFormat colour = channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
  const ImageSpec spec{channels == 1 ? PixelFormat::gray : colour, static_cast<int>(in.shape[2]),
                       static_cast<int>(in.shape[1]), in.dtype};
  const Array result = output_array(out, in.dtype, array_shape(spec), in.gpu);
  const MutableImageView view = image_over(result, spec, "out");
  const ops::Work work = Effort{threads, device}.work(in.gpu, result.gpu);
  without_gil([&] { ops::from_planar(in, view, work); });
  return result.object;
}

void bind_colour(nb::module_& module) {
  define(module, "cvt_color", "Converts from the format `source` to `target`, such as 'bgr'.",
         cvt_color, "image"_a, "source"_a, "target"_a, nb::kw_only());
  define(module, "convert_type", "image * scale + offset, rounded and saturated to `dtype`.",
         convert_type, "image"_a, "dtype"_a, "scale"_a = 1.0, "offset"_a = 0.0, nb::kw_only());
  define(module, "to_planar", "From (height, width, channels) to (channels, height, width).",
         to_planar, "image"_a, nb::kw_only());
  define(module, "from_planar", "From (channels, height, width) to (height, width, channels).",
         from_planar, "planes"_a, nb::kw_only());
}

nb::object resize(handle image, const Sides& size, Word mode, handle out, int threads,
                  DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::resize, in, sized(in, to_size(size)), out, {threads, device},
               choose("mode", mode, values::resize_modes()));
}

nb::object crop(handle image, std::array<int, 4> region, handle out, int threads,
                DeviceName device) {
  Pixels in = pixels_of(image);
  const auto [x, y, width, height] = region;
  const MutableImageView part = ops::crop(static_cast<MutableImageView>(in), {x, y, width, height});
  if (!out.is_none()) {
    static_cast<MutableImageView&>(in) = part;
    return apply(ops::cvt_color, in, in, out, {threads, device});
  }
  if (const std::optional gpu = in.gpu()) {
    const Array& array = in.arrays[0];
    CudaArray view{array, *gpu, std::make_shared<nb::ndarray<nb::ro>>(array.lease)};
    view.view.data = part.row(0);
    view.view.shape[0] = height;
    view.view.shape[1] = width;
    return nb::cast(std::move(view));
  }
  const nb::object whole =
      in.arrays.empty() ? to_numpy(in)
                        : nb::module_::import_("numpy").attr("from_dlpack")(in.arrays[0].object);
  return whole[nb::make_tuple(nb::slice(y, y + height), nb::slice(x, x + width))];
}

nb::object pad(handle image, int top, int bottom, int left, int right, Word border,
               const Fill& value, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  for (const int margin : {top, bottom, left, right}) {
    require(margin >= 0 && margin <= kMaxSide, "a margin cannot be {}", margin);
  }
  return apply(ops::pad, in, sized(in, {left + in.width + right, top + in.height + bottom}), out,
               {threads, device}, left, top, to_border(border, value));
}

nb::object flip(handle image, Word axes, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::flip, in, in, out, {threads, device}, choose("axes", axes, values::flips()));
}

nb::object rotate(handle image, int degrees, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  const Size size = degrees % 180 == 0 ? in.size() : Size{in.height, in.width};
  return apply(ops::rotate, in, sized(in, size), out, {threads, device}, degrees);
}

template <auto kWarp, int kRows>
nb::object warp(handle image, handle matrix, const Sides& size, Word interpolation, Word border,
                const Fill& value, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  std::array<double, 3 * kRows> numbers{};
  std::ranges::copy(elements<double>(small_array(matrix, "matrix", DType::f64, {kRows, 3})),
                    numbers.begin());
  return apply(kWarp, in, sized(in, to_size(size)), out, {threads, device}, numbers,
               ops::Sampling{to_interpolation(interpolation), to_border(border, value)});
}

nb::object remap(handle image, handle map_x, handle map_y, Word interpolation, Word border,
                 const Fill& value, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  const Pixels x = pixels_of(map_x, "map_x");
  return apply(ops::remap, in, sized(in, x.size()), out, {threads, device}, x,
               pixels_of(map_y, "map_y"),
               ops::Sampling{to_interpolation(interpolation), to_border(border, value)});
}

void bind_geometry(nb::module_& module) {
  define(module, "resize", "To (width, height), with the very pixels of the library in `mode`.",
         resize, "image"_a, "size"_a, "mode"_a = "opencv-linear", nb::kw_only());
  define(module, "crop", "A view of (x, y, width, height), or a copy in `out`.", crop, "image"_a,
         "region"_a, nb::kw_only());
  define(module, "pad", "Adds these margins, as OpenCV's copyMakeBorder does.", pad, "image"_a,
         "top"_a, "bottom"_a, "left"_a, "right"_a, nb::kw_only(), "border"_a = "constant",
         "value"_a = 0.0);
  define(module, "flip", "Mirrors 'horizontal', 'vertical' or 'both'.", flip, "image"_a, "axes"_a,
         nb::kw_only());
  define(module, "rotate", "Turns clockwise by a multiple of 90 degrees.", rotate, "image"_a,
         "degrees"_a, nb::kw_only());
  const auto define_warp = [&](const char* name, const char* doc, auto function, nb::arg second,
                               nb::arg third) {
    define(module, name, doc, function, "image"_a, second, third, nb::kw_only(),
           "interpolation"_a = "linear", "border"_a = "constant", "value"_a = 0.0);
  };
  define_warp("warp_affine", "The 2x3 `matrix` takes a pixel to its place in the result.",
              warp<ops::warp_affine, 2>, "matrix"_a, "size"_a);
  define_warp("warp_perspective", "The 3x3 `matrix` takes a pixel to its place in the result.",
              warp<ops::warp_perspective, 3>, "matrix"_a, "size"_a);
  define_warp("remap", "result[y, x] = image[map_y[y, x], map_x[y, x]], with float32 maps.", remap,
              "map_x"_a, "map_y"_a);
}

nb::object box_blur(handle image, const Sides& size, Word border, const Fill& value, handle out,
                    int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::box_blur, in, in, out, {threads, device}, to_size(size),
               to_border(border, value));
}

nb::object gaussian_blur(handle image, int size, double sigma, Word border, const Fill& value,
                         handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::gaussian_blur, in, in, out, {threads, device}, size, sigma,
               to_border(border, value));
}

nb::object median_blur(handle image, int size, Word border, const Fill& value, handle out,
                       int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  return apply(ops::median_blur, in, in, out, {threads, device}, size, to_border(border, value));
}

nb::object separable_filter(handle image, handle kernel_x, handle kernel_y, handle dtype,
                            Word border, const Fill& value, handle out, int threads,
                            DeviceName device) {
  const Pixels in = pixels_of(image);
  const Array x = small_array(kernel_x, "kernel_x", DType::f32, {-1});
  const Array y = small_array(kernel_y, "kernel_y", DType::f32, {-1});
  return apply(ops::separable_filter, in, typed(in, dtype), out, {threads, device},
               elements<const float>(x), elements<const float>(y), to_border(border, value));
}

nb::object filter_2d(handle image, handle kernel, handle dtype, Word border, const Fill& value,
                     handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  const Array taps = small_array(kernel, "kernel", DType::f32, {-1, -1});
  const Size size{static_cast<int>(taps.shape.back()), static_cast<int>(taps.shape.front())};
  return apply(ops::filter_2d, in, typed(in, dtype), out, {threads, device},
               elements<const float>(taps), size, to_border(border, value));
}

nb::object sobel(handle image, int dx, int dy, int size, handle dtype, Word border,
                 const Fill& value, handle out, int threads, DeviceName device) {
  const Pixels in = pixels_of(image);
  ImageSpec spec = in;
  spec.dtype = in.dtype == DType::u8 ? DType::i16 : in.dtype;
  return apply(ops::sobel, in, typed(spec, dtype), out, {threads, device}, dx, dy, size,
               to_border(border, value));
}

int otsu_level(const Pixels& in, int threads) {
  int level = 0;
  without_gil([&] { level = ops::otsu_level(in, {threads}); });
  return level;
}

nb::object threshold(handle image, std::variant<float, Word> level, float high, Word kind,
                     handle out, int threads, DeviceName device) {
  using enum ops::Threshold;
  const Pixels in = pixels_of(image);
  if (const Word* word = std::get_if<Word>(&level)) {
    require(*word == "otsu", "level must be a number or 'otsu', not '{}'", *word);
    level = static_cast<float>(otsu_level(in, threads));
  }
  return apply(ops::threshold, in, in, out, {threads, device}, std::get<float>(level), high,
               choose<ops::Threshold>("kind", kind,
                                      {{"binary", binary},
                                       {"binary-inverse", binary_inverse},
                                       {"truncate", truncate},
                                       {"to-zero", to_zero},
                                       {"to-zero-inverse", to_zero_inverse}}));
}

void bind_filters(nb::module_& module) {
  const auto define_filter = [&](const char* name, const char* doc, auto function,
                                 const auto&... parameters) {
    define(module, name, doc, function, "image"_a, parameters..., "border"_a = "reflect101",
           "value"_a = 0.0);
  };
  define_filter("box_blur", "The mean over a rectangle of (width, height).", box_blur, "size"_a,
                nb::kw_only());
  define_filter("gaussian_blur", "`size` is odd. Where it or `sigma` is 0, the other gives it.",
                gaussian_blur, "size"_a, "sigma"_a = 0.0, nb::kw_only());
  define_filter("separable_filter",
                "Correlates the rows, then the columns. `dtype` may be float32.", separable_filter,
                "kernel_x"_a, "kernel_y"_a, nb::kw_only(), "dtype"_a = nb::none());
  define_filter("filter_2d", "Correlates with a 2-D kernel. `dtype` may be float32.", filter_2d,
                "kernel"_a, nb::kw_only(), "dtype"_a = nb::none());
  define_filter("sobel", "The derivative of order `dx` and `dy`. From uint8, the default is int16.",
                sobel, "dx"_a, "dy"_a, "size"_a = 3, nb::kw_only(), "dtype"_a = nb::none());
  define(module, "median_blur", "`size` is 3 or 5.", median_blur, "image"_a, "size"_a,
         nb::kw_only(), "border"_a = "replicate", "value"_a = 0.0);
  define(module, "threshold", "`level` is a number or 'otsu'. `out` may be the image itself.",
         threshold, "image"_a, "level"_a, "high"_a = 255.0, "kind"_a = "binary", nb::kw_only());
  module.def(
      "otsu_level", [](handle image, int threads) { return otsu_level(pixels_of(image), threads); },
      "image"_a, nb::kw_only(), "threads"_a = 1, "Otsu's level for a grey uint8 image.");
}

void bind_morphology(nb::module_& module) {
  const auto define_morphology = [&](const char* name, const char* doc, decltype(&ops::erode) op) {
    const auto function = [op](handle image, const Sides& size, Word shape,
                               std::optional<Word> border, const Fill& value, handle out,
                               int threads, DeviceName device) {
      using enum ops::ElementShape;
      const Pixels in = pixels_of(image);
      const ops::Element element{
          to_size(size),
          choose<ops::ElementShape>(
              "shape", shape, {{"rectangle", rectangle}, {"cross", cross}, {"ellipse", ellipse}}),
          border ? std::optional(to_border(*border, value)) : std::nullopt};
      return apply(op, in, in, out, {threads, device}, element);
    };
    define(module, name, doc, function, "image"_a, "size"_a = 3, "shape"_a = "rectangle",
           nb::kw_only(), "border"_a = nb::none(), "value"_a = 0.0);
  };
  define_morphology("erode", "The least under a rectangle, a cross or an ellipse.", ops::erode);
  define_morphology("dilate", "The greatest under a rectangle, a cross or an ellipse.",
                    ops::dilate);
  define_morphology("morph_open", "Erodes, then dilates.", ops::morph_open);
  define_morphology("morph_close", "Dilates, then erodes.", ops::morph_close);
  define_morphology("morph_gradient", "The dilation less the erosion.", ops::morph_gradient);
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_colour(module);
  bind_geometry(module);
  bind_filters(module);
  bind_morphology(module);
}

}  // namespace foveal::python
