// The operators that change a pixel's format, type or layout.

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "ops/arguments.h"
#include "ops/cpu/bands.h"
#include "ops/cpu/colors.h"
#include "ops/cpu/lines.h"
#include "ops/cpu/swizzle.h"
#include "ops/cpu/transform.h"
#include "ops/device/operators.h"

namespace foveal::ops {
namespace {

constexpr int kLeastRows = 32;
constexpr std::initializer_list<DType> kAnyType{DType::u8, DType::u16, DType::i16, DType::f16,
                                                DType::f32};

template <class Row>
void for_each_row(const ImageSpec& image, Work work, const Row& row) {
  for_each_band(image.height, work, kLeastRows, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      row(y);
    }
  });
}

/// Planes of one row, kept in the order red, green, blue and alpha whatever the images' order.
template <class T>
class PlaneRow {
 public:
  explicit PlaneRow(int width) : width_(width) {
    for (T*& plane : planes_) {
      plane = arena_.take<T>(width).data();
    }
  }

  [[nodiscard]] std::array<T*, 3> colours() const { return {planes_[0], planes_[1], planes_[2]}; }
  [[nodiscard]] T* alpha() const { return planes_[3]; }

  void unpack(const void* in, PixelFormat format) {
    const int red = starts_with_blue(format) ? 2 : 0;
    unpack_pixels(in, channel_count(format), sizeof(T), width_,
                  {planes_[red], planes_[1], planes_[2 - red], planes_[3]});
    for (int i = 1; i < 3 && format == PixelFormat::gray; ++i) {
      std::copy_n(planes_[0], width_, planes_[i]);
    }
  }

  void pack(void* out, PixelFormat format) const {
    const int red = starts_with_blue(format) ? 2 : 0;
    pack_pixels({planes_[red], planes_[1], planes_[2 - red], planes_[3]}, channel_count(format),
                sizeof(T), width_, out);
  }

 private:
  int width_;
  Arena arena_;
  std::array<T*, 4> planes_{};
};

void reorder_bytes(const ImageView& in, const MutableImageView& out, Work work) {
  const int from = channel_count(in.format);
  const int red = starts_with_blue(in.format) != starts_with_blue(out.format) ? 2 : 0;
  const Swizzle how{from == 1 ? std::array{0, 0, 0, -1}
                              : std::array{red, 1, 2 - red, from == 4 ? 3 : -1}};
  swizzle(in, out, how, work);
}

template <class T>
void recolor(const std::array<T*, 3> planes, PixelFormat from, PixelFormat to, int width) {
  if (from == PixelFormat::hsv) {
    hsv_to_rgb(planes, width);
  }
  if (to == PixelFormat::hsv) {
    rgb_to_hsv(planes, width);
  } else if (to == PixelFormat::gray) {
    for (int x = 0; x < width; ++x) {
      planes[0][x] = planes[0][x] * 0.299F + planes[1][x] * 0.587F + planes[2][x] * 0.114F;
    }
  }
}

/// Any conversion among rgb, grey and hsv. f16 goes through f32.
template <class T>
void convert_planes(const ImageView& in, const MutableImageView& out, Work work) {
  for_each_band(in.height, work, kLeastRows, [&](int begin, int end) {
    PlaneRow<T> row(in.width);
    Arena arena;
    float* const widened =
        in.dtype == DType::f16 ? arena.take<float>(4 * in.width).data() : nullptr;
    std::fill_n(row.alpha(), in.width, std::is_integral_v<T> ? 255 : 1);
    for (int y = begin; y < end; ++y) {
      if (widened != nullptr) {
        convert_samples(in.row(y), in.dtype, widened, DType::f32,
                        in.width * channel_count(in.format));
      }
      row.unpack(widened != nullptr ? static_cast<const void*>(widened) : in.row(y), in.format);
      recolor(row.colours(), in.format, out.format, in.width);
      row.pack(widened != nullptr ? static_cast<void*>(widened) : out.row(y), out.format);
      if (widened != nullptr) {
        store_samples(widened, in.width * channel_count(out.format), out.dtype, out.row(y));
      }
    }
  });
}

void encode_yuv420(const ImageView& in, const MutableImageView& out, Work work) {
  const std::array matrix = rgb_to_yuv(out.matrix, out.range);
  const int first = out.format == PixelFormat::nv21 ? 2 : 1;
  const std::array chroma{matrix[first], matrix[3 - first]};
  const bool is_gray = in.format == PixelFormat::gray;
  const PixelFormat format = is_gray ? PixelFormat::rgb : in.format;
  for_each_band(in.height, work, kLeastRows, [&](int begin, int end) {
    Arena arena;
    std::uint8_t* const tripled = arena.take<std::uint8_t>(3 * in.width).data();
    std::uint8_t* const pairs = arena.take<std::uint8_t>(in.width).data();
    for (int y = begin; y < end; ++y) {
      const std::uint8_t* pixels = in.row(y);
      if (is_gray) {
        pack_pixels({pixels, pixels, pixels}, 3, 1, in.width, tripled);
        pixels = tripled;
      }
      rgb_to_luma(pixels, format, matrix[0], in.width, out.row(y));
      if (y % 2 == 0 && out.format == PixelFormat::i420) {
        rgb_to_chroma(pixels, format, chroma, in.width, pairs);
        unpack_pixels(pairs, 2, 1, in.width / 2, {out.row(y / 2, 1), out.row(y / 2, 2)});
      } else if (y % 2 == 0) {
        rgb_to_chroma(pixels, format, chroma, in.width, out.row(y / 2, 1));
      }
    }
  });
}

void copy_planes(const ImageView& in, const MutableImageView& out) {
  for (std::size_t plane = 0; plane < plane_count(in.format); ++plane) {
    for (int y = 0; y < row_count(in, plane); ++y) {
      copy_row(in.row(y, plane), row_bytes(in, plane), out.row(y, plane));
    }
  }
}

void read_to_bytes(const ImageView& in, const MutableImageView& out, Work work) {
  const bool from_bytes = in.dtype == DType::u8;
  if (from_bytes && is_rgb_or_gray(in.format) && is_rgb(out.format)) {
    reorder_bytes(in, out, work);
  } else if (from_bytes && is_rgb(in.format) && out.format == PixelFormat::gray) {
    for_each_row(in, work, [&](int y) { rgb_to_gray(in.row(y), in.format, in.width, out.row(y)); });
  } else if (is_yuv(in.format) && in.width >= kLeastYuvWidth) {
    const YuvToRgb matrix(in.matrix, in.range);
    for_each_row(in, work, [&](int y) { yuv_to_rgb(in, matrix, y, out); });
  } else {
    transform(in, out, {Orientation({0, 0, in.width, in.height})}, work);
  }
}

/// The planes of a [channels, height, width] tensor that matches `image`.
std::array<MutableImageView, 4> planes_of(std::string_view op, const TensorView& tensor,
                                          const ImageView& image) {
  require_plain(op, image, {}, kAnyType);
  const std::array<std::int64_t, 3> shape{channel_count(image.format), image.height, image.width};
  if (!std::ranges::equal(tensor.shape, shape) || tensor.dtype != image.dtype) {
    fail(ErrorCode::bad_argument, "{}: a {} image goes with {} {}, not {} {}", op, describe(image),
         name(image.dtype), describe(Shape(shape.begin(), shape.end())), name(tensor.dtype),
         describe(tensor.shape));
  }
  require(tensor.strides.size() == 3 &&
              (image.width == 1 || std::cmp_equal(tensor.strides[2], size_of(tensor.dtype))),
          "{}: the tensor's rows must have no gaps", op);
  std::array<MutableImageView, 4> planes{};
  for (int i = 0; i < shape[0]; ++i) {
    planes[i] = {{PixelFormat::gray, image.width, image.height, image.dtype}, {}, tensor.memory};
    planes[i].planes[0] = {static_cast<std::uint8_t*>(tensor.data) + i * tensor.strides[0],
                           tensor.strides[1]};
    validate(ImageView(planes[i]));
    require_apart(op, image, planes[i]);
  }
  return planes;
}

}  // namespace

void cvt_color(const ImageView& in, const MutableImageView& out, Work work) {
  validate(in, work.device);
  require_output("cvt_color", out, out.format, in.size(), out.dtype, work.device);
  require_apart("cvt_color", in, out);
  const Conversion conversion = plan_conversion(in, out);
  if (is_on_device(work)) {
    return device::run(work.device, in, out, device::cvt_color);
  }
  switch (conversion) {
    case Conversion::copy: return copy_planes(in, out);
    case Conversion::luma: return swizzle(in, out, {{yuv_sites(in.format)[0].offset}}, work);
    case Conversion::read: return read_to_bytes(in, out, work);
    case Conversion::encode_yuv: return encode_yuv420(in, out, work);
    case Conversion::recolor: break;
  }
  (in.dtype == DType::u8 ? convert_planes<std::uint8_t> : convert_planes<float>)(in, out, work);
}

void convert_type(const ImageView& in, const MutableImageView& out, float scale, float offset,
                  Work work) {
  require_cpu("convert_type", work);
  require_plain("convert_type", in, {}, kAnyType);
  require_output("convert_type", out, in.format, in.size(), out.dtype);
  require_apart("convert_type", in, out);
  require(std::isfinite(scale) && std::isfinite(offset),
          "convert_type cannot scale by {} and add {}", scale, offset);
  const int samples = in.width * channel_count(in.format);
  for_each_row(in, work, [&](int y) {
    convert_samples(in.row(y), in.dtype, out.row(y), out.dtype, samples, scale, offset);
  });
}

void to_planar(const ImageView& in, const TensorView& out, Work work) {
  require_cpu("to_planar", work);
  const std::array planes = planes_of("to_planar", out, in);
  for_each_row(in, work, [&](int y) {
    unpack_pixels(in.row(y), channel_count(in.format), size_of(in.dtype), in.width,
                  {planes[0].row(y), planes[1].row(y), planes[2].row(y), planes[3].row(y)});
  });
}

void from_planar(const TensorView& in, const MutableImageView& out, Work work) {
  require_cpu("from_planar", work);
  const std::array planes = planes_of("from_planar", in, out);
  for_each_row(out, work, [&](int y) {
    pack_pixels({planes[0].row(y), planes[1].row(y), planes[2].row(y), planes[3].row(y)},
                channel_count(out.format), size_of(out.dtype), out.width, out.row(y));
  });
}

}  // namespace foveal::ops
