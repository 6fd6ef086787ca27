#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include "foveal/image.h"
#include "ops/cpu/scratch.h"

namespace foveal::ops {

/// The latest rows of a JPEG's Y, Cb and Cr, as its decoder makes them.
class JpegPlanes {
 public:
  /// Two rows of blocks, since a pixel's colour depends on the samples above and below it.
  static constexpr int kRows = 32;

  /// A shift is 1 along an axis on which Cb and Cr have half the samples, and otherwise 0.
  JpegPlanes(Size picture, int chroma_x_shift, int chroma_y_shift)
      : x_shift(chroma_x_shift),
        y_shift(chroma_y_shift),
        chroma{divide_up(picture.width, 1 << x_shift), divide_up(picture.height, 1 << y_shift)},
        width(picture.width),
        lines_(3 * kRows, picture.width) {}

  std::uint8_t* row(int plane, int y) {
    return lines_[plane * kRows + y % (plane == 0 ? kRows : kRows >> y_shift)];
  }

  const int x_shift;
  const int y_shift;
  const Size chroma;
  const int width;

 private:
  Lines<std::uint8_t> lines_;
};

/// libjpeg's "fancy" upsampling and its conversion to RGB, bit for bit, of only some columns.
class JpegColors {
 public:
  JpegColors() = default;
  JpegColors(const JpegColors&) = delete;
  JpegColors& operator=(const JpegColors&) = delete;
  virtual ~JpegColors() = default;

  /// The planes must hold row `y` and its neighbours.
  virtual void convert(int y, std::uint8_t* rgb) = 0;
};

/// `planes` must outlive it.
std::unique_ptr<JpegColors> make_jpeg_colors(JpegPlanes& planes, std::span<const int> columns);

}  // namespace foveal::ops
