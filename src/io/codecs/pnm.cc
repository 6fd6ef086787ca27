#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "io/codecs/contents.h"

namespace foveal {
namespace {

/// Reads the text of a header or of a plain raster: numbers between white space and comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::uint32_t number(std::size_t max_digits = std::string_view::npos) {
    while (peek() == '#' || kSpace.find(peek()) != std::string_view::npos) {
      skip_separator();
    }
    const std::string_view digits = rest_.substr(0, max_digits);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc()) {
      fail_damaged("PNM", "a number is missing or too large");
    }
    rest_.remove_prefix(end - digits.data());
    return value;
  }

  /// Skips one character, or a comment with its line end.
  void skip_separator() {
    const std::size_t last = peek() == '#' ? rest_.find_first_of("\r\n") : 0;
    rest_.remove_prefix(std::min(last, rest_.size() - 1) + 1);
  }

  /// What has not been read, which must be `size` bytes or more.
  [[nodiscard]] Bytes rest(std::size_t size) const {
    if (rest_.size() < size) {
      fail_cut_off("PNM");
    }
    return bytes_of(rest_);
  }

 private:
  static constexpr std::string_view kSpace = " \t\r\n\v\f";

  [[nodiscard]] char peek() const { return static_cast<char>(rest(1).front()); }

  std::string_view rest_;
};

Image read_bitmap(Scanner& scanner, Size size, bool is_plain) {
  const std::size_t stride = is_plain ? size.width : divide_up(size.width, 8);
  const Bytes rows = scanner.rest(stride * size.height);
  Image image({PixelFormat::gray, size.width, size.height});
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const unsigned ink = is_plain ? scanner.number(1) : packed_sample(&rows[y * stride], x, 1);
      if (ink > 1) {
        fail_damaged("PNM", "a bit is neither 0 nor 1");
      }
      image.row(y)[x] = ink == 1 ? 0 : 255;
    }
  }
  return image;
}

template <class Sample>
Image read_samples(Scanner& scanner, const ImageSpec& spec, unsigned maximum, bool is_plain) {
  const std::size_t count = buffer_size(spec) / sizeof(Sample);
  const Bytes raster = scanner.rest(is_plain ? count : count * sizeof(Sample));
  Image image(spec);
  auto* samples = reinterpret_cast<Sample*>(image.row(0));
  if (is_plain) {
    std::generate_n(samples, count, [&] { return std::min(scanner.number(), maximum); });
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      samples[i] = big_endian(raster.subspan(i * sizeof(Sample), sizeof(Sample)));
    }
  }
  return image;
}

/// Takes 0..maximum to 0..255 with Pillow's arithmetic, which rounds ties to even.
void stretch(const Image& image, unsigned maximum) {
  std::array<std::uint8_t, 256> levels{};
  for (unsigned value = 0; value < levels.size(); ++value) {
    const double fraction = std::min(1.0, static_cast<double>(value) / maximum);
    levels[value] = static_cast<std::uint8_t>(std::nearbyint(fraction * 255));
  }
  for (std::uint8_t& sample : std::span(image.row(0), buffer_size(image))) {
    sample = levels[sample];
  }
}

struct PnmHeader {
  Size size;
  std::uint32_t maximum = 1;
  bool is_plain = false;
  bool is_bitmap = false;
  PixelFormat format = PixelFormat::gray;
  /// From the first sample to the end of the file.
  Bytes raster;
};

PnmHeader read_pnm_header(Bytes file, double max_megapixels) {
  // P1, P2 and P3 are a bitmap, grey and colour as plain text; P4, P5 and P6 the same in binary.
  const int kind = file[1] - '0';
  const bool is_bitmap = kind % 3 == 1;
  Scanner scanner(text_of(file.subspan(2)));
  const std::uint32_t width = scanner.number();
  const Size size = checked_size(width, scanner.number(), max_megapixels);
  const std::uint32_t maximum = is_bitmap ? 1 : scanner.number();
  if (maximum == 0 || maximum > 65535) {
    fail_damaged("PNM", fmt::format("its largest value is {}, not from 1 to 65535", maximum));
  }
  scanner.skip_separator();
  return {size,
          maximum,
          kind <= 3,
          is_bitmap,
          kind % 3 == 0 ? PixelFormat::rgb : PixelFormat::gray,
          scanner.rest(0)};
}

/// Where the numbers that start at `offset` end, or with `count` where so many have.
std::size_t end_of_numbers(Lookahead& input, std::size_t offset, std::size_t count = SIZE_MAX) {
  bool is_comment = false;
  bool is_number = false;
  for (Bytes next; count > 0 && !(next = input.at(offset, 1)).empty(); ++offset) {
    const std::uint8_t c = next.front();
    is_comment = c == '#' || (is_comment && c != '\n' && c != '\r');
    const bool is_digit = !is_comment && c >= '0' && c <= '9';
    if (!is_comment && !is_digit && c > ' ') {
      break;
    }
    if (!is_comment) {
      count -= std::exchange(is_number, is_digit) && !is_digit ? 1 : 0;
    }
  }
  return offset;
}

}  // namespace

Contents measure_pnm(Lookahead& input) {
  const Bytes head = input.first(end_of_numbers(input, 2, 3) + 1);
  const PnmHeader header = read_pnm_header(head, INFINITY);
  const std::size_t offset = header.raster.data() - head.data();
  if (header.is_plain) {
    return {end_of_numbers(input, offset)};
  }
  const std::uint64_t width = header.size.width;
  const std::uint64_t stride =
      header.is_bitmap ? divide_up<std::uint64_t>(width, 8)
                       : width * channel_count(header.format) * (header.maximum > 255 ? 2 : 1);
  return {offset + stride * header.size.height};
}

Decoded decode_pnm(Bytes file, double max_megapixels) {
  const auto [size, maximum, is_plain, is_bitmap, format, raster] =
      read_pnm_header(file, max_megapixels);
  Scanner scanner(text_of(raster));
  if (is_bitmap) {
    return {read_bitmap(scanner, size, is_plain)};
  }
  ImageSpec spec{format, size.width, size.height};
  if (maximum > 255) {
    spec.dtype = DType::u16;
    spec.bits = std::bit_width(maximum);
    return {read_samples<std::uint16_t>(scanner, spec, maximum, is_plain)};
  }
  const Image image = read_samples<std::uint8_t>(scanner, spec, maximum, is_plain);
  if (maximum < 255) {
    stretch(image, maximum);
  }
  return {image};
}

}  // namespace foveal
