#include <string>

#include "core/fail.h"
#include "core/formats.h"
#include "core/text.h"
#include "foveal/io.h"
#include "io/codecs/codec.h"
#include "io/files.h"

namespace foveal {

void write_image(const std::filesystem::path& path, const ImageView& image) {
  validate(image);
  const std::string extension = lowercase(path.extension().native());
  const bool is_png = extension == ".png";
  require(is_png || extension == ".jpg" || extension == ".jpeg",
          "{}: an image's name must end in .png, .jpg or .jpeg", path.native());
  const bool is_grey = image.format == PixelFormat::gray;
  const bool is_color = image.format == PixelFormat::rgb || image.format == PixelFormat::bgr;
  require((image.dtype == DType::u8 && (is_grey || is_color)) ||
              (image.dtype == DType::u16 && is_grey && is_png),
          "{}: cannot write a {} image; it must be u8 rgb, bgr or gray, or for PNG u16 gray",
          path.native(), describe(image));
  write_file(path, is_png ? encode_png(image) : encode_jpeg(image));
}

}  // namespace foveal
