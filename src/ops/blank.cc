#include "ops/blank.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>
#include <span>

#include "core/formats.h"
#include "ops/cuda/transfer.h"

namespace foveal::ops {
namespace {

constexpr int kTolerance = 8;
constexpr int kSamplesForEachStray = 1000;

/// The values that each sample in a run of pixels may have.
template <class Sample>
class Band {
 public:
  /// Around the medians at the start of a row, whose samples repeat their kind every `period`.
  Band(std::span<const Sample> row, int period, int tolerance, bool has_alpha) {
    constexpr int kHighest = std::numeric_limits<Sample>::max();
    for (int kind = 0; kind < period; ++kind) {
      std::array<Sample, 63> some{};
      const int count = std::min<int>(some.size(), row.size() / period);
      for (int i = 0; i < count; ++i) {
        some[i] = row[i * period + kind];
      }
      std::nth_element(some.begin(), some.begin() + count / 2, some.begin() + count);
      const int reach = has_alpha && kind == 3 ? kHighest : tolerance;
      for (int i = kind; i < kLength; i += period) {
        low_[i] = static_cast<Sample>(std::max(some[count / 2] - reach, 0));
        high_[i] = static_cast<Sample>(std::min(some[count / 2] + reach, kHighest));
      }
    }
  }

  [[nodiscard]] int count_strays(std::span<const Sample> row) const {
    int strays = 0;
    for (std::size_t first = 0; first < row.size(); first += kLength) {
      const std::span run = row.subspan(first, std::min<std::size_t>(kLength, row.size() - first));
      // So narrow that the compiler counts in many lanes.
      std::uint8_t outside = 0;
      for (std::size_t i = 0; i < run.size(); ++i) {
        outside += run[i] != std::min(std::max(run[i], low_[i]), high_[i]) ? 1 : 0;
      }
      strays += outside;
    }
    return strays;
  }

 private:
  /// A multiple of every period, which a byte can count to.
  static constexpr int kLength = 192;

  std::array<Sample, kLength> low_{};
  std::array<Sample, kLength> high_{};
};

/// `rows` is the first plane's part, as a grey image of its samples.
template <class Sample>
bool are_even(const ImageView& rows, PixelFormat format, int tolerance, std::int64_t most_strays) {
  const auto row = [&](int y) {
    return std::span(reinterpret_cast<const Sample*>(rows.row(y)), rows.width);
  };
  const bool has_pairs =
      is_bayer(format) || format == PixelFormat::yuyv || format == PixelFormat::uyvy;
  const int period = std::min(channel_count(format) * (has_pairs ? 2 : 1), rows.width);
  const bool has_alpha = format == PixelFormat::rgba || format == PixelFormat::bgra;
  const int second = is_bayer(format) && rows.height > 1 ? 1 : 0;
  const std::array bands{Band(row(0), period, tolerance, has_alpha),
                         Band(row(second), period, tolerance, has_alpha)};
  // From the middle on, where a part is likeliest.
  for (int i = 0; i < rows.height && most_strays >= 0; ++i) {
    const int y = (i + rows.height / 2) % rows.height;
    most_strays -= bands[y % 2].count_strays(row(y));
  }
  return most_strays >= 0;
}

}  // namespace

bool is_blank(const ImageView& frame, Rect region, bool keeps_depth) {
  region = region == Rect{} ? Rect{0, 0, frame.width, frame.height} : region;
  const int samples = channel_count(frame.format);
  ImageView rows = frame;
  rows.format = PixelFormat::gray;
  rows.width = region.width * samples;
  rows.height = region.height;
  rows.planes = {
      {{frame.row(region.y) + region.x * samples * size_of(frame.dtype), frame.planes[0].stride}}};
  const std::int64_t strays = std::int64_t{rows.width} * rows.height / kSamplesForEachStray;
  const auto is_even = [&](const ImageView& part) {
    return frame.dtype == DType::u8
               ? are_even<std::uint8_t>(part, frame.format, kTolerance, strays)
               : are_even<std::uint16_t>(part, frame.format,
                                         keeps_depth ? kTolerance : kTolerance << (frame.bits - 8),
                                         strays);
  };
  if (frame.memory != Memory::cuda) {
    return is_even(rows);
  }
  // A few rows mostly save downloading them all. An even step keeps to one row of a Bayer pattern.
  const int step = std::max(rows.height / 16 * 2, 2);
  ImageView few = rows;
  few.height = (rows.height + step - 1) / step;
  few.planes[0].stride *= step;
  return is_even(cuda::to_host(few)) && is_even(cuda::to_host(rows));
}

bool rules_out_blank(const ImageView& excerpt, Size whole) {
  const int samples = channel_count(excerpt.format);
  std::int64_t most_strays =
      std::int64_t{whole.width} * samples * whole.height / kSamplesForEachStray;
  // Of two samples that are so far apart, one is a stray, whatever the frame's colour is.
  const int half = excerpt.height / 2;
  for (int y = 0; y < half && most_strays >= 0; ++y) {
    const std::uint8_t* const upper = excerpt.row(y);
    most_strays -= std::transform_reduce(
        upper, upper + excerpt.width * samples, excerpt.row(y + half), 0, std::plus(),
        [](int a, int b) { return std::abs(a - b) > 2 * kTolerance ? 1 : 0; });
  }
  return most_strays < 0;
}

}  // namespace foveal::ops
