#include "ops/blank.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/formats.h"
#include "ops/cuda/transfer.h"

namespace foveal::ops {
namespace {

/// The lowest and the highest value of each sample in a run of pixels.
template <class Sample>
class Band {
 public:
  /// The samples of `first` repeat every `period`.
  Band(const Sample* first, int period, int tolerance, bool has_alpha) {
    constexpr int kHighest = std::numeric_limits<Sample>::max();
    for (int i = 0; i < kLength; ++i) {
      const int reach = has_alpha && i % 4 == 3 ? kHighest : tolerance;
      low_[i] = static_cast<Sample>(std::max(first[i % period] - reach, 0));
      high_[i] = static_cast<Sample>(std::min(first[i % period] + reach, kHighest));
    }
  }

  /// With no early exit from a run, so that the compiler vectorises it.
  [[nodiscard]] bool holds(const Sample* row, int count) const {
    Sample strays = 0;
    for (int first = 0; first < count && strays == 0; first += kLength) {
      const int length = std::min(kLength, count - first);
      for (int i = 0; i < length; ++i) {
        strays |= static_cast<Sample>(row[first + i] ^ std::min(std::max(row[first + i], low_[i]), high_[i]));
      }
    }
    return strays == 0;
  }

 private:
  /// A multiple of every period.
  static constexpr int kLength = 768;

  std::array<Sample, kLength> low_;
  std::array<Sample, kLength> high_;
};

/// `rows` is the first plane's part, as a grey image of its samples.
template <class Sample>
bool are_even(const ImageView& rows, PixelFormat format, int tolerance) {
  const auto row = [&](int y) { return reinterpret_cast<const Sample*>(rows.row(y)); };
  const bool has_pairs = is_bayer(format) || format == PixelFormat::yuyv || format == PixelFormat::uyvy;
  const int period = std::min(channel_count(format) * (has_pairs ? 2 : 1), rows.width);
  const bool has_alpha = format == PixelFormat::rgba || format == PixelFormat::bgra;
  const int second = is_bayer(format) && rows.height > 1 ? 1 : 0;
  const std::array bands{Band(row(0), period, tolerance, has_alpha),
                         Band(row(second), period, tolerance, has_alpha)};
  // From the middle on, where a part is likeliest.
  for (int i = 0; i < rows.height; ++i) {
    const int y = (i + rows.height / 2) % rows.height;
    if (!bands[y % 2].holds(row(y), rows.width)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_blank(const ImageView& frame, Rect region, bool keeps_depth) {
  constexpr int kTolerance = 8;
  region = region == Rect{} ? Rect{0, 0, frame.width, frame.height} : region;
  const int samples = channel_count(frame.format);
  ImageView rows = frame;
  rows.format = PixelFormat::gray;
  rows.width = region.width * samples;
  rows.height = region.height;
  rows.planes = {{{frame.row(region.y) + region.x * samples * size_of(frame.dtype),
                   frame.planes[0].stride}}};
  const auto is_even = [&](const ImageView& part) {
    return frame.dtype == DType::u8
               ? are_even<std::uint8_t>(part, frame.format, kTolerance)
               : are_even<std::uint16_t>(part, frame.format,
                                         keeps_depth ? kTolerance : kTolerance << (frame.bits - 8));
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

}  // namespace foveal::ops
