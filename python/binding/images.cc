#include "images.h"

#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/stopwatch.h"
#include "foveal/video.h"
#include "io/address.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "io/raw.h"
#include "ops/cuda/transfer.h"

namespace foveal::python {
namespace {

using Plane = MutableImageView::Plane;

RawFormat parse_format(std::string_view text) {
  const std::optional<PixelFormat> plain = parse_pixel_format(text);
  const RawFormat format = plain ? RawFormat{{*plain}} : RawFormat::parse_unsized(text);
  require(format.packing == ops::Packing::none,
          "an array cannot be read in place as {}, whose samples share bytes; unpack it first",
          text);
  return format;
}

/// An array as rows, which alone may have gaps.
Plane plane_of(const TensorView& array, const char* name) {
  auto dense = static_cast<std::int64_t>(size_of(array.dtype));
  bool packed = true;
  for (std::size_t axis = array.shape.size(); axis-- > 1;) {
    packed = packed && array.strides[axis] == dense;
    dense *= array.shape[axis];
  }
  if (!packed || array.strides[0] < dense) {
    fail(ErrorCode::bad_argument,
         "{} must have its rows in order and their samples side by side, but its strides are [{}] "
         "bytes. Foveal makes no hidden copy: {}",
         name, fmt::join(array.strides, ", "),
         array.strides.back() < 0 && array.shape.size() == 3
             ? "in place of [..., ::-1], name the array's own format"
             : "call numpy.ascontiguousarray() or .contiguous()");
  }
  return {static_cast<std::uint8_t*>(array.data), array.strides[0]};
}

int side(std::int64_t length) { return static_cast<int>(std::min<std::int64_t>(length, INT_MAX)); }

[[noreturn]] void refuse_shape(const TensorView& array, const char* name, std::string_view wanted) {
  const Shape& shape = array.shape;
  const bool is_planar = shape.size() >= 3 && shape[shape.size() - 3] <= 4 && shape.back() > 4;
  fail(ErrorCode::bad_argument, "{} must have the shape {}, not {}{}", name, wanted,
       tuple_text(shape), is_planar ? "; ops.from_planar() takes (channels, height, width)" : "");
}

PixelFormat format_by_channels(const TensorView& array, const char* name) {
  const std::int64_t channels = array.shape.size() == 3 ? array.shape[2] : 1;
  if (array.shape.size() < 2 || array.shape.size() > 3 || channels == 2 || channels > 4) {
    refuse_shape(array, name,
                 "(height, width) or (height, width, channels) with 1, 3 or 4 channels");
  }
  if (channels == 1) {
    return PixelFormat::gray;
  }
  return channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
}

/// Completes `spec` with the array's size and type.
ImageSpec measure(const TensorView& array, ImageSpec spec, const char* name) {
  const Shape& shape = array.shape;
  const int channels = channel_count(spec.format);
  const bool has_chroma_rows = plane_count(spec.format) > 1;
  const bool fits = shape.size() == 3 ? shape[2] == channels : shape.size() == 2 && channels == 1;
  if (!fits || (has_chroma_rows && shape[0] % 3 != 0)) {
    refuse_shape(
        array, name,
        fmt::format("(height{}, width{}) for {}", has_chroma_rows ? " * 3 / 2" : "",
                    channels > 1 ? fmt::format(", {}", channels) : "", foveal::name(spec.format)));
  }
  const bool is_sample = size_of(array.dtype) <= 4 && array.dtype != DType::i8 &&
                         array.dtype != DType::i32 && array.dtype != DType::boolean;
  if (spec.dtype == DType::u16 ? array.dtype != DType::u16 : !is_sample) {
    raise_type_error(fmt::format(
        "{} must be {}, not {}", name,
        spec.dtype == DType::u16 ? "uint16" : "uint8, uint16, int16, float16 or float32",
        numpy_name(array.dtype)));
  }
  spec.width = side(shape[1]);
  spec.height = side(has_chroma_rows ? shape[0] / 3 * 2 : shape[0]);
  spec.dtype = array.dtype;
  return spec;
}

Pixels from_array(Array array, const RawFormat& format, const char* name) {
  Pixels pixels;
  MutableImageView& view = pixels;
  if (format.spec.width > 0) {
    require(array.is_dense(), "with a size in its format, {} must be one contiguous buffer", name);
    view = MutableImageView::over(format.spec, static_cast<std::uint8_t*>(array.data),
                                  array.element_count() * size_of(array.dtype), format.stride,
                                  format.rows);
  } else {
    require(array.shape.size() != 1,
            "a file's bytes take no format, and a flat buffer takes one with its size, such as "
            "{}:1920x1080",
            foveal::name(format.spec.format));
    view = image_over(array, measure(array, format.spec, name), name);
  }
  pixels.memory = array.memory;
  pixels.arrays.push_back(std::move(array));
  return pixels;
}

Pixels from_planes(const nb::tuple& planes, const RawFormat& format) {
  Pixels pixels;
  static_cast<ImageSpec&>(pixels) = format.spec;
  require(planes.size() == plane_count(pixels.format) && planes.size() > 1 && pixels.width == 0,
          "a tuple is (Y, UV) for nv12 and nv21 or (Y, U, V) for i420, with no size in the format");
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Array& plane = pixels.arrays.emplace_back(view_array(planes[i], "a plane"));
    if (i == 0) {
      pixels.width = measure(plane, {PixelFormat::gray}, "the Y plane").width;
      pixels.height = side(plane.shape[0]);
      validate(static_cast<const ImageSpec&>(pixels));
    }
    const Shape wanted{row_count(pixels, i), static_cast<std::int64_t>(row_bytes(pixels, i))};
    require(plane.dtype == DType::u8 && !plane.shape.empty() && plane.shape[0] == wanted[0] &&
                std::cmp_equal(plane.element_count(), wanted[0] * wanted[1]),
            "plane {} must be uint8 {}, not {} {}", i, tuple_text(wanted), numpy_name(plane.dtype),
            tuple_text(plane.shape));
    require(plane.gpu == pixels.gpu(), "the planes must all be on one device");
    pixels.planes[i] = plane_of(plane, "a plane");
    pixels.memory = plane.memory;
  }
  return pixels;
}

template <class Read>
Pixels from_file(const Read& read) {
  Pixels pixels;
  without_gil([&] {
    Stopwatch stopwatch;
    Frame& file = pixels.file.emplace(read());
    static_cast<Image&>(pixels) = file.pixels;
    file.read_ms = stopwatch.lap();
  });
  return pixels;
}

std::optional<std::filesystem::path> as_path(nb::handle image) {
  if (!nb::isinstance<nb::str>(image) && !nb::hasattr(image, "__fspath__")) {
    return std::nullopt;
  }
  std::filesystem::path path;
  require(nb::try_cast(image, path), "{} is no path", nb::repr(image).c_str());
  return path;
}

std::optional<Array> as_file_bytes(nb::handle image) {
  if (!nb::isinstance<nb::bytes>(image) && !nb::isinstance<nb::bytearray>(image) &&
      (!PyMemoryView_Check(image.ptr()) || nb::cast<int>(image.attr("ndim")) != 1)) {
    return std::nullopt;
  }
  Array file = view_array(image, "image");
  require(file.is_dense(), "a file's bytes must be contiguous");
  return file;
}

/// An image that knows its own format, if it is one.
std::optional<Pixels> from_described(nb::handle image, const ReadPlan& reading) {
  if (const std::optional path = as_path(image)) {
    return from_file([&] { return read_for_model(*path, reading); });
  }
  if (const std::optional file = as_file_bytes(image)) {
    return from_file(
        [&] { return decode_for_model(elements<const std::uint8_t>(*file), reading); });
  }
  if (nb::isinstance<VideoFrame>(image)) {
    return from_file(
        [pixels = nb::cast<const VideoFrame&>(image).pixels] { return Frame(pixels); });
  }
  if (nb::hasattr(image, "getbands")) {
    return pixels_of(
        nb::module_::import_("foveal._pillow").attr("to_array")(image, reading.options.is_judged));
  }
  return std::nullopt;
}

Pixels from_any(nb::handle image, Format format, const ReadPlan& reading) {
  if (format && nb::isinstance<nb::tuple>(image)) {
    return from_planes(nb::borrow<nb::tuple>(image), parse_format(*format));
  }
  if (std::optional array = format ? try_view_array(image, "image") : std::nullopt) {
    return from_array(*std::move(array), parse_format(format.value_or("")), "image");
  }
  if (std::optional described = from_described(image, reading)) {
    require(!format || *format == name(described->format),
            "format describes an array; a file or a Pillow image has its own, here {}",
            name(described->format));
    return *std::move(described);
  }
  if (!nb::ndarray_check(image)) {
    raise_type_error(
        fmt::format("image must be a path, a file's bytes, a Pillow image or an array, not {}",
                    nb::inst_name(image).c_str()));
  }
  Pixels pixels = pixels_of(image);
  require(pixels.format == PixelFormat::gray,
          R"(a colour array must name its channels' order: format="bgr{0}" as from OpenCV, or )"
          R"(format="rgb{0}" as from Pillow and PyTorch)",
          pixels.format == PixelFormat::rgba ? "a" : "");
  return pixels;
}

}  // namespace

bool Pixels::has_lone_channel() const {
  return arrays.size() == 1 && arrays[0].shape.size() == 3 && arrays[0].shape[2] == 1;
}

std::optional<int> Pixels::gpu() const { return arrays.empty() ? std::nullopt : arrays[0].gpu; }

Frame Pixels::as_frame() const { return file.value_or(Frame(*this)); }

Pixels on_host(Pixels pixels) {
  if (pixels.memory != Memory::cuda) {
    return pixels;
  }
  Pixels fetched;
  without_gil([&] { static_cast<Image&>(fetched) = ops::cuda::to_host(pixels); });
  return fetched;
}

void require_reachable(const ImageView& frame, const PreprocessOptions& options) {
  require(frame.memory != Memory::cuda || options.device.kind == Device::Kind::cuda,
          R"(the image is in CUDA memory, and preprocess.device is "{}"; set that to "cuda", or )"
          "call .cpu()",
          name(options.device));
}

Pixels frame_of(nb::handle image, Format format) { return from_any(image, format, {}); }

Pixels unchecked_frame_of(nb::handle image, Format format, const ReadPlan& reading) {
  Pixels pixels = from_any(image, format, reading);
  if (pixels.dtype == DType::u16 && !pixels.arrays.empty() &&
      (!format || parse_spec(*format).dtype != DType::u16)) {
    require_stated_depth(reading.options);
  }
  return pixels;
}

Pixels frame_of(nb::handle image, Format format, const ReadPlan& reading) {
  Pixels pixels = unchecked_frame_of(image, format, reading);
  if (pixels.dtype == DType::u16 && !pixels.arrays.empty()) {
    without_gil([&] { pixels.bits = checked_bits(pixels, reading.options); });
  }
  return pixels;
}

Request request_for(nb::handle image, Format format, const Description& recipe) {
  if (const std::optional path = format ? std::nullopt : as_path(image)) {
    require_no_secret(Address(*path));
    return {.read = [file = std::filesystem::absolute(*path)](
                        const ReadPlan& reading) { return read_for_model(file, reading); },
            .origin = {*path}};
  }
  if (const std::optional file = format ? std::nullopt : as_file_bytes(image)) {
    const Bytes bytes = elements<const std::uint8_t>(*file);
    return {[copy = std::vector(bytes.begin(), bytes.end())](const ReadPlan& reading) {
      return decode_for_model(copy, reading);
    }};
  }
  const Pixels pixels = frame_of(image, format, {recipe.reading.options});
  if (pixels.file) {
    return {[frame = *pixels.file](const ReadPlan&) { return frame; }};
  }
  Image copy;
  without_gil([&] { copy = ops::cuda::clone(pixels); });
  return {[copy, preprocess = recipe.preprocess](const ReadPlan&) {
    require_reachable(copy, preprocess);
    return copy;
  }};
}

Origin origin_from(nb::handle given) {
  return {nb::cast<std::string>(given[0]), nb::cast<std::optional<std::size_t>>(given[1]),
          nb::cast<std::optional<double>>(given[2])};
}

Pixels pixels_of(nb::handle image, const char* name) {
  if (std::optional described = from_described(image, {})) {
    return *std::move(described);
  }
  Array array = view_array(image, name);
  const RawFormat format{{format_by_channels(array, name)}};
  return from_array(std::move(array), format, name);
}

ImageSpec parse_spec(std::string_view format) { return parse_format(format).spec; }

Shape array_shape(const ImageSpec& spec) {
  validate(spec);
  if (const int channels = channel_count(spec.format); channels > 1) {
    return {spec.height, spec.width, channels};
  }
  return {plane_count(spec.format) > 1 ? spec.height / 2 * 3 : spec.height, spec.width};
}

MutableImageView image_over(const TensorView& array, const ImageSpec& spec, const char* name) {
  validate(spec);
  const auto [data, stride] = plane_of(array, name);
  require(spec.format != PixelFormat::i420 || stride == spec.width,
          "as one array, an i420 {} must have no gaps between its rows", name);
  MutableImageView view =
      MutableImageView::over(spec, data, stride * (array.shape[0] - 1) + row_bytes(spec), stride);
  view.memory = array.memory;
  return view;
}

nb::object to_numpy(const Image& image) {
  TensorView view = TensorView::dense(image.row(0), image.dtype, array_shape(image));
  view.strides[0] = image.planes[0].stride;
  return to_numpy(view, std::make_shared<Image>(image));
}

}  // namespace foveal::python
