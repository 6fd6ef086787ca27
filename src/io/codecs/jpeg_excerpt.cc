#include "io/codecs/jpeg_excerpt.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include "ops/cpu/jpeg_colors.h"

namespace foveal {
namespace {

/// The width and the height of the largest block that a JPEG is coded in.
constexpr int kLargestBlock = 16;

double area_of(Size size) { return static_cast<double>(size.width) * size.height; }

/// Whether it is YCbCr in 4:2:0, 4:2:2 or 4:4:4.
bool has_usual_planes(const jpeg_decompress_struct& jpeg) {
  const auto sampling = [&](int plane) {
    return std::pair(jpeg.comp_info[plane].h_samp_factor, jpeg.comp_info[plane].v_samp_factor);
  };
  return jpeg.jpeg_color_space == JCS_YCbCr && sampling(1) == std::pair(1, 1) &&
         sampling(2) == std::pair(1, 1) && sampling(0).first <= 2 &&
         sampling(0).second <= sampling(0).first;
}

/// For rows and columns with gaps. It takes libjpeg's planes while they are in the cache, and
/// colours only the excerpt's pixels.
Image from_planes(jpeg_decompress_struct& jpeg, ErrorTrap& trap, const ops::Excerpt& excerpt) {
  const Size whole{static_cast<int>(jpeg.image_width), static_cast<int>(jpeg.image_height)};
  ops::JpegPlanes planes(whole, jpeg.max_h_samp_factor - 1, jpeg.max_v_samp_factor - 1);
  const std::unique_ptr colors = ops::make_jpeg_colors(planes, excerpt.columns);
  Image image({PixelFormat::rgb, excerpt.size().width, excerpt.size().height});
  jpeg.raw_data_out = TRUE;
  trap.decode([&] {
    jpeg_start_decompress(&jpeg);
    std::array<std::array<JSAMPROW, kLargestBlock>, 3> rows{};
    std::array band{rows[0].data(), rows[1].data(), rows[2].data()};
    for (int top = 0, done = 0; top < whole.height;) {
      for (int i = 0; i < kLargestBlock; ++i) {
        rows[0][i] = planes.row(0, top + i);
        rows[1][i] = planes.row(1, (top >> planes.y_shift) + i);
        rows[2][i] = planes.row(2, (top >> planes.y_shift) + i);
      }
      top += static_cast<int>(jpeg_read_raw_data(&jpeg, band.data(), kLargestBlock));
      // A band's last row needs the chroma of the next band's first.
      const int ready = top < whole.height ? top - 1 : whole.height;
      for (; done < image.height && excerpt.rows[done] < ready; ++done) {
        colors->convert(excerpt.rows[done], image.row(done));
      }
    }
  });
  return image;
}

/// For a crop. libjpeg parses the blocks around it, and does no more with them.
Image from_span(jpeg_decompress_struct& jpeg, ErrorTrap& trap, Rect span) {
  // libjpeg upsamples as if the picture ended where its crop does.
  JDIMENSION left = std::max(span.x - kLargestBlock, 0);
  JDIMENSION width =
      std::min<JDIMENSION>(span.x + span.width + kLargestBlock, jpeg.image_width) - left;
  trap.decode([&] {
    jpeg_start_decompress(&jpeg);
    jpeg_crop_scanline(&jpeg, &left, &width);
  });
  const PixelFormat format = jpeg.output_components == 1 ? PixelFormat::gray : PixelFormat::rgb;
  const Image wider({format, static_cast<int>(width), span.height + 1});
  trap.decode([&] {
    const auto read_row = [&](int y) {
      JSAMPROW row = wider.row(y);
      jpeg_read_scanlines(&jpeg, &row, 1);
    };
    jpeg_skip_scanlines(&jpeg, span.y);
    for (int y = 0; y < span.height; ++y) {
      read_row(y);
    }
    // Damage may show only at the end, and to skip the very last row would skip the parsing too.
    if (jpeg.output_scanline < jpeg.output_height) {
      jpeg_skip_scanlines(&jpeg, jpeg.output_height - jpeg.output_scanline - 1);
      read_row(span.height);
    }
  });
  Image image = wider;
  image.width = span.width;
  image.height = span.height;
  image.planes[0].data += (span.x - left) * jpeg.output_components;
  return image;
}

}  // namespace

std::optional<Image> decode_jpeg_excerpt(jpeg_decompress_struct& jpeg, ErrorTrap& trap,
                                         const ops::Excerpt& excerpt) {
  // Above these shares of the pixels, nothing is gained.
  constexpr double kMostFromPlanes = 0.6;
  constexpr double kMostFromSpan = 0.85;
  const Size whole{static_cast<int>(jpeg.image_width), static_cast<int>(jpeg.image_height)};
  const double share = area_of(excerpt.size()) / area_of(whole);
  if (whole.width < kLargestBlock || jpeg.out_color_space == JCS_CMYK ||
      jpeg_has_multiple_scans(&jpeg) != 0 || jpeg.arith_code != 0) {
    return std::nullopt;
  }
  if (excerpt.size() == excerpt.span().size()) {
    return share < kMostFromSpan ? std::optional(from_span(jpeg, trap, excerpt.span()))
                                 : std::nullopt;
  }
  return share < kMostFromPlanes && has_usual_planes(jpeg)
             ? std::optional(from_planes(jpeg, trap, excerpt))
             : std::nullopt;
}

}  // namespace foveal
