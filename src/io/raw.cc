#include "io/raw.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "core/text.h"
#include "io/codecs/codec.h"

namespace foveal {
namespace {

/// Removes and returns what comes before the first `separator`, or all of `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), first.size() + 1));
  return first;
}

int parse_count(std::string_view what, std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value > 0,
          "{} must be a whole number above 0, not '{}'", what, text);
  return value;
}

/// Turns a GenICam name such as "bayerrg12p" into ours, and returns its packing.
ops::Packing from_genicam(std::string& word) {
  constexpr std::array kNames =
      std::to_array<std::array<std::string_view, 2>>({{"mono", "gray"},
                                                      {"bayerrg", "bayer-rggb"},
                                                      {"bayerbg", "bayer-bggr"},
                                                      {"bayergr", "bayer-grbg"},
                                                      {"bayergb", "bayer-gbrg"}});
  if ((word.starts_with("rgb") || word.starts_with("bgr")) &&
      (word.ends_with('8') || word.ends_with("8packed"))) {
    word.erase(word.rfind('8'));
  }
  for (const auto& [theirs, ours] : kNames) {
    if (!word.starts_with(theirs)) {
      continue;
    }
    const std::string rest = word.substr(theirs.size());
    const std::string depth = rest.substr(0, 2);
    const bool is_packed =
        (depth == "10" || depth == "12") && (rest == depth + "p" || rest == depth + "packed");
    word.assign(ours).append(is_packed ? depth : rest);
    if (is_packed) {
      return rest.ends_with('p') ? ops::Packing::stream : ops::Packing::pairs;
    }
  }
  return ops::Packing::none;
}

RawFormat parse_format(std::string_view given) {
  std::string own(given);
  const ops::Packing packing = from_genicam(own);
  const std::string_view word = own;
  const std::optional<PixelFormat> plain = parse_pixel_format(word);
  if (plain && *plain != PixelFormat::hsv && !is_bayer(*plain)) {
    return {{*plain}};
  }
  const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  const std::optional<PixelFormat> format = parse_pixel_format(word.substr(0, digits));
  if (format && (*format == PixelFormat::gray || is_bayer(*format))) {
    for (const int bits : {8, 10, 12, 14, 16}) {
      if (word.substr(digits) == std::to_string(bits)) {
        return {.spec = bits == 8 ? ImageSpec{*format}
                                  : ImageSpec{.format = *format, .dtype = DType::u16, .bits = bits},
                .packing = packing};
      }
    }
  }
  fail(ErrorCode::bad_argument,
       "'{}' is no format; use rgb, bgr, rgba, bgra, gray, gray{{10,12,14,16}}, nv12, nv21, i420, "
       "yuyv, uyvy, bayer-{{rggb,bggr,grbg,gbrg}}{{8,10,12,14,16}} or a GenICam name such as "
       "Mono12p",
       given);
}

void set_option(RawFormat& format, std::string_view key, std::string_view value) {
  if (key == "stride") {
    format.stride = parse_count(key, value);
    const std::ptrdiff_t sample = size_of(format.spec.dtype);
    require(format.packing != ops::Packing::none || format.stride % sample == 0,
            "16-bit samples need an even stride, not {}", value);
  } else if (key == "rows") {
    format.rows = parse_count(key, value);
  } else if (key == "matrix" || key == "range") {
    require(is_yuv(format.spec.format), "{} applies only to YUV formats", key);
    if (key == "matrix") {
      require(value == "bt601" || value == "bt709", "matrix is bt601 or bt709, not '{}'", value);
      format.spec.matrix = value == "bt601" ? YuvMatrix::bt601 : YuvMatrix::bt709;
    } else {
      require(value == "limited" || value == "full", "range is limited or full, not '{}'", value);
      format.spec.range = value == "limited" ? YuvRange::limited : YuvRange::full;
    }
  } else {
    fail(ErrorCode::bad_argument, "'{}' is no option; use stride, rows, matrix or range", key);
  }
}

RawFormat parse_fields(std::string_view text, bool needs_size) {
  RawFormat format = parse_format(take_until(text, ':'));
  const bool has_size = text.find_first_of("0123456789") == 0;
  if (has_size || needs_size) {
    std::string_view size = take_until(text, ':');
    require(size.find('x') != std::string_view::npos, "a size must follow the format, as in {}",
            "nv12:1920x1080");
    format.spec.width = parse_count("the width", take_until(size, 'x'));
    format.spec.height = parse_count("the height", size);
  }
  while (!text.empty()) {
    std::string_view value = take_until(text, ':');
    const std::string_view key = take_until(value, '=');
    set_option(format, key, value);
  }
  if (has_size) {
    std::ignore = format.frame_size();
  } else {
    require(format.stride == 0 && format.rows == 0, "stride and rows go with a size, as in {}",
            "nv12:1920x1080:stride=1984");
  }
  return format;
}

std::size_t packed_size(const RawFormat& format, std::size_t rows) {
  return ops::packed_size(format.packing, format.spec.bits, rows * format.spec.width);
}

/// The bytes from a frame's first pixel to its last.
std::size_t used_size(const RawFormat& format, std::span<std::uint8_t> bytes) {
  const int height = format.spec.height;
  if (format.packing != ops::Packing::none) {
    return format.stride > 0 ? (height - 1) * format.stride + packed_size(format, 1)
                             : packed_size(format, height);
  }
  const auto frame =
      MutableImageView::over(format.spec, bytes.data(), bytes.size(), format.stride, format.rows);
  const std::size_t plane = plane_count(frame.format) - 1;
  return frame.row(row_count(frame, plane) - 1, plane) + row_bytes(frame, plane) - frame.row(0);
}

Image unpacked(const RawFormat& format, std::span<const std::uint8_t> bytes) {
  const std::size_t size = buffer_size(format.spec);
  const std::shared_ptr<void> storage = allocate_shared_bytes(size);
  const std::span samples(static_cast<std::uint16_t*>(storage.get()), size / 2);
  const std::size_t runs = format.stride > 0 ? format.spec.height : 1;
  const std::size_t length = samples.size() / runs;
  for (std::size_t run = 0; run < runs; ++run) {
    ops::unpack(bytes.subspan(run * format.stride), format.packing, format.spec.bits,
                samples.subspan(run * length, length));
  }
  return {MutableImageView::over(format.spec, static_cast<std::uint8_t*>(storage.get()), size),
          [storage] {}};
}

}  // namespace

std::size_t RawFormat::frame_size() const {
  if (packing == ops::Packing::none) {
    return buffer_size(spec, stride, rows);
  }
  buffer_size(spec, 0, rows);
  require(stride == 0 || std::cmp_greater_equal(stride, packed_size(*this, 1)),
          "a row takes {} bytes, which is more than the stride of {}", packed_size(*this, 1),
          stride);
  const std::size_t all_rows = std::max(rows, spec.height);
  return stride > 0 ? all_rows * stride : packed_size(*this, all_rows);
}

Image RawFormat::image_in(std::span<std::uint8_t> bytes, std::shared_ptr<void> owner) const {
  if (packing != ops::Packing::none) {
    return unpacked(*this, bytes);
  }
  return {MutableImageView::over(spec, bytes.data(), bytes.size(), stride, rows),
          [owner = std::move(owner)] {}};
}

RawFormat RawFormat::parse(std::string_view text) {
  try {
    return parse_fields(lowercase(text), true);
  } catch (const Error& error) {
    fail(error.code(), "--raw {}: {}", text, error.what());
  }
}

RawFormat RawFormat::parse_unsized(std::string_view text) {
  try {
    return parse_fields(lowercase(text), false);
  } catch (const Error& error) {
    fail(error.code(), "format {}: {}", text, error.what());
  }
}

RawReader::RawReader(const std::filesystem::path& path, const RawFormat& format,
                     double max_megapixels)
    : format_(format), file_(std::make_unique<InputFile>(path, ErrorCode::bad_image)) {
  try {
    checked_size(format.spec.width, format.spec.height, max_megapixels);
    // Padding takes memory too.
    const std::int64_t pixel_size = channel_count(format.spec.format) * size_of(format.spec.dtype);
    checked_size(std::max<std::int64_t>(format.spec.width, format.stride / pixel_size),
                 std::max(format.spec.height, format.rows), max_megapixels);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", file_->name(), error.what());
  }
}

std::optional<Image> RawReader::next() {
  // Stays set if this call throws, so that a caller who carries on comes to an end.
  if (std::exchange(ended_, true)) {
    return std::nullopt;
  }
  const std::size_t size = format_.frame_size();
  const std::shared_ptr<void> storage = allocate_shared_bytes(size);
  auto* bytes = static_cast<std::uint8_t*>(storage.get());
  const std::size_t count = file_->read({bytes, size});
  if (count == 0 && frames_read_ == 0) {
    fail(ErrorCode::bad_image, "{}: the file is empty", file_->name());
  }
  if (count == 0) {
    return std::nullopt;
  }
  ++frames_read_;
  if (count < used_size(format_, {bytes, size})) {
    fail(ErrorCode::bad_image,
         "{}: frame {} is cut off: it has {} bytes, but {} takes {}; check the size and the stride",
         file_->name(), frames_read_, count, describe(format_.spec), size);
  }
  ended_ = count < size;
  return format_.image_in({bytes, format_.packing != ops::Packing::none ? count : size}, storage);
}

}  // namespace foveal
