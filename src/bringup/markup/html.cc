#include "bringup/markup/html.h"

#include <algorithm>
#include <cmath>

#include "foveal/ops.h"
#include "io/base64.h"
#include "io/codecs/codec.h"
#include "io/unicode.h"

namespace foveal::markup {

std::string escaped(std::string_view text) {
  const bool is_utf8 = decode_utf8(text).has_value();
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(byte));
    } else if ((byte < ' ' && c != '\n') || byte == 0x7f || (byte > 0x7f && !is_utf8)) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += c;
    }
  }
  return safe;
}

Image shrunk(const ImageView& image, int most) {
  const double scale =
      std::min(static_cast<double>(most) / std::max(image.width, image.height), 1.0);
  const auto side = [&](int length) { return std::max<int>(std::lround(length * scale), 1); };
  Image copy({image.format, side(image.width), side(image.height)});
  ops::resize(image, copy, Resize::pillow_bilinear);
  return copy;
}

Html picture(const ImageView& image, int most, std::string_view description) {
  return html(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", description,
              Html{base64(encode_jpeg(shrunk(image, most)))});
}

}  // namespace foveal::markup
