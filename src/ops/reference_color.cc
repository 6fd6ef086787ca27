#include "ops/reference_color.h"

#include <algorithm>

#include "core/formats.h"
#include "ops/color_plan.h"

namespace foveal::ops {
namespace {

int sample_at(const ImageView& frame, int x, int y) {
  const std::uint8_t* row = frame.row(y);
  return frame.dtype == DType::u16 ? reinterpret_cast<const std::uint16_t*>(row)[x] : row[x];
}

std::array<int, 3> from_yuv(const ImageView& frame, int x, int y) {
  const auto sample = [&](int i) {
    const SampleSite site = yuv_sites(frame.format)[i];
    return frame.row(y >> site.y_shift, site.plane)[site.byte(x)];
  };
  const YuvToRgb k(frame.matrix, frame.range);
  const int luma = k.luma * std::max(sample(0) - k.black, 0) + (1 << (kYuvBits - 1));
  const auto plus = [&](int chroma) { return std::clamp((luma + chroma) >> kYuvBits, 0, 255); };
  const int u = sample(1) - 128;
  const int v = sample(2) - 128;
  return {plus(k.red_v * v), plus(k.green_u * u + k.green_v * v), plus(k.blue_u * u)};
}

/// A missing colour is the mean of its samples among the eight neighbours. As in OpenCV, the
/// outermost pixels repeat the ones beside them.
std::array<int, 3> from_bayer(const ImageView& frame, int x, int y) {
  x = std::clamp(x, 1, frame.width - 2);
  y = std::clamp(y, 1, frame.height - 2);
  const std::array red = red_site(frame.format);
  const auto colour_at = [&](int column, int row) {
    return (column + red[0]) % 2 + (row + red[1]) % 2;
  };
  std::array<int, 3> sums{};
  std::array<int, 3> counts{};
  for (int row = y - 1; row <= y + 1; ++row) {
    for (int column = x - 1; column <= x + 1; ++column) {
      sums[colour_at(column, row)] += sample_at(frame, column, row);
      ++counts[colour_at(column, row)];
    }
  }
  for (int i = 0; i < 3; ++i) {
    sums[i] = i == colour_at(x, y) ? sample_at(frame, x, y) : (sums[i] + counts[i] / 2) / counts[i];
  }
  return sums;
}

}  // namespace

std::array<int, 3> rgb_at(const ImageView& frame, int x, int y, bool keep_depth) {
  if (is_yuv(frame.format)) {
    return from_yuv(frame, x, y);
  }
  if (const int channels = channel_count(frame.format); channels > 1) {
    const std::uint8_t* pixel = frame.row(y) + x * channels;
    const int red = starts_with_blue(frame.format) ? 2 : 0;
    return {pixel[red], pixel[1], pixel[2 - red]};
  }
  const int gray = sample_at(frame, x, y);
  std::array rgb = is_bayer(frame.format) ? from_bayer(frame, x, y) : std::array{gray, gray, gray};
  for (int& value : rgb) {
    value =
        frame.dtype == DType::u8 || keep_depth ? value : std::min(value >> (frame.bits - 8), 255);
  }
  return rgb;
}

}  // namespace foveal::ops
