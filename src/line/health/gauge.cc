#include "line/health/gauge.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "io/bytes.h"
#include "ops/plan.h"

namespace foveal::health {
namespace {

/// About what a model sees.
constexpr int kLongestSmallSide = 512;

std::uint64_t sum_of_fourth_powers(Bytes first, Bytes second) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const int step = first[i] - second[i];
    const auto square = static_cast<std::uint32_t>(step * step);
    sum += static_cast<std::uint64_t>(square) * square;
  }
  return sum;
}

}  // namespace

Preprocessor& Gauge::plan_for(Size frame) {
  Rect region = region_ == Rect{} ? Rect{0, 0, frame.width, frame.height} : region_;
  // A whole factor is the quickest, and adds no pattern of its own.
  const int factor =
      std::min({(std::max(region.width, region.height) + kLongestSmallSide - 1) / kLongestSmallSide,
                region.width, region.height});
  small_ = {region.width / factor, region.height / factor};
  region = {region.x, region.y, small_.width * factor, small_.height * factor};
  frame_ = frame;
  return shrink_.emplace(ops::as_pixels(
      {.size = small_, .resize = Resize::opencv_area, .channels = Channels::gray, .region = region},
      DType::u8, Layout::nhwc));
}

Look Gauge::measure(const ImageView& frame) {
  Preprocessor& shrink = shrink_ && frame.size() == frame_ ? *shrink_ : plan_for(frame.size());
  const Tensor small = shrink.run(frame);
  const Bytes pixels(static_cast<const std::uint8_t*>(small.view().data), small.bytes().size());
  const std::size_t width = small_.width;
  std::uint64_t sum = 0;
  std::uint64_t squares = 0;
  std::uint64_t across = 0;
  for (std::size_t start = 0; start < pixels.size(); start += width) {
    const Bytes row = pixels.subspan(start, width);
    std::uint32_t row_sum = 0;
    std::uint64_t row_squares = 0;
    for (const std::uint32_t level : row) {
      row_sum += level;
      row_squares += static_cast<std::uint16_t>(level * level);
    }
    sum += row_sum;
    squares += row_squares;
    across += sum_of_fourth_powers(row.subspan(1), row);
  }
  const std::uint64_t down = sum_of_fourth_powers(pixels.subspan(width), pixels);
  const auto mean = [&](std::uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(pixels.size());
  };
  const double contrast = std::sqrt(std::max(mean(squares) - mean(sum) * mean(sum), 1.0));
  return {mean(sum), std::pow(mean(std::min(across, down)), 0.25) / contrast,
          std::hash<std::string_view>()(text_of(pixels))};
}

double score_of(const Result& result) {
  if (result.anomaly) {
    return result.anomaly->score;
  }
  if (!result.classes.empty()) {
    return result.classes.front().score;
  }
  return result.detections.empty() ? result.text_score : result.detections.front().score;
}

}  // namespace foveal::health
