#include "io/codecs/codec.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/formats.h"

namespace foveal {

void fail_cut_off(std::string_view format) {
  fail(ErrorCode::bad_image, "the {} file is cut off: it ends before the image does", format);
}

void fail_damaged(std::string_view format, std::string_view cause) {
  fail(ErrorCode::bad_image, "the {} file is damaged: {}", format, cause);
}

Size checked_size(std::int64_t width, std::int64_t height, double max_megapixels) {
  const double megapixels = static_cast<double>(width) * static_cast<double>(height) / 1e6;
  if (width > 0 && megapixels > max_megapixels) {
    fail(ErrorCode::bad_image,
         "{}x{} is {:g} megapixels, over the limit of {:g}; raise input.max_megapixels to read it",
         width, height, megapixels, max_megapixels);
  }
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    fail(ErrorCode::bad_image, "the header gives a size of {}x{}; each side must be from 1 to {}",
         width, height, kMaxSide);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Image apply_palette(Image indices, const Palette& palette) {
  const std::span pixels(indices.row(0), buffer_size(indices));
  const auto is_grey = [](const auto& rgb) { return rgb[0] == rgb[1] && rgb[1] == rgb[2]; };
  if (std::ranges::all_of(palette, is_grey)) {
    for (std::uint8_t& pixel : pixels) {
      pixel = palette[pixel][0];
    }
    return indices;
  }
  Image image({PixelFormat::rgb, indices.width, indices.height});
  std::uint8_t* out = image.row(0);
  for (const std::uint8_t index : pixels) {
    std::memcpy(out, palette[index].data(), 3);
    out += 3;
  }
  return image;
}

Image without_alpha(const std::uint8_t* rgba, Size size) {
  Image image({PixelFormat::rgb, size.width, size.height});
  for (std::uint8_t* to = image.row(0); to != image.row(size.height); to += 3, rgba += 4) {
    std::memcpy(to, rgba, 3);
  }
  return image;
}

void cmyk_to_rgb(const std::uint8_t* cmyk, int width, bool inverted, std::uint8_t* rgb) {
  const int to_light = inverted ? 0 : 255;
  for (int x = 0; x < width; ++x, cmyk += 4, rgb += 3) {
    for (int c = 0; c < 3; ++c) {
      rgb[c] = ((cmyk[c] ^ to_light) * (cmyk[3] ^ to_light) + 127) / 255;
    }
  }
}

}  // namespace foveal
