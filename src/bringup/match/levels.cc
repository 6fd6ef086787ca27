#include "bringup/match/levels.h"

#include <cfloat>
#include <cmath>
#include <ranges>

namespace foveal::match {
namespace {

/// How near, in levels, a resize that rounds no pixel comes to PyTorch's.
constexpr double kUnroundedTolerance = 0.01;

/// What is seen of one channel.
struct Tally {
  Moments picture;
  Moments padding;
  /// The least and the greatest element for each pixel value, and last for the padding.
  std::array<float, 257> low;
  std::array<float, 257> high;

  static constexpr int kPadding = 256;

  void see(int level, float element) {
    low[level] = std::min(low[level], element);
    high[level] = std::max(high[level], element);
  }
  [[nodiscard]] bool has(int level) const { return low[level] <= high[level]; }

  /// 0 for a picture of one level, which shows none.
  [[nodiscard]] double slope() const {
    const auto is_seen = [&](int level) { return has(level); };
    return std::ranges::count_if(std::views::iota(0, kPadding), is_seen) > 1 ? picture.slope() : 0;
  }
};

int level_of(std::uint8_t pixel) { return pixel; }
int level_of(float pixel) { return std::clamp(static_cast<int>(std::lround(pixel)), 0, 255); }

template <class Pixel>
Tally tally_channel(const Target& target, int channel, const Pixel* plane, Rect content,
                    int row_step) {
  Tally tally{};
  tally.low.fill(FLT_MAX);
  tally.high.fill(-FLT_MAX);
  // A row of the picture is always among those that count.
  for (int y = content.y % row_step; y < target.size.height; y += row_step) {
    const float* elements = target.row(channel, y);
    const Pixel* pixels = plane + target.index(0, y);
    const bool is_inside = y >= content.y && y < content.y + content.height;
    const int end = is_inside ? content.x + content.width : 0;
    for (int x = 0; x < target.size.width; ++x) {
      if (x >= content.x && x < end) {
        tally.picture.add(pixels[x], elements[x]);
        tally.see(level_of(pixels[x]), elements[x]);
      } else {
        tally.padding.add(0, elements[x]);
        tally.see(Tally::kPadding, elements[x]);
      }
    }
  }
  return tally;
}

/// The values that round to an element.
std::pair<double, double> rounding_to(float element, DType dtype) {
  if (dtype == DType::f32) {
    return {element, element};
  }
  if (dtype == DType::f16) {
    const double half_step = std::ldexp(1, std::max(std::ilogb(element), -14) - 11);
    return {element - half_step, element + half_step};
  }
  constexpr double kSaturated = 4096;
  const float lowest = dtype == DType::i8 ? -128 : 0;
  return {element - (element == lowest ? kSaturated : 0.5),
          element + (element == lowest + 255 ? kSaturated : 0.5)};
}

/// Moves the line to where it has most room within the values that round to each element, and
/// returns that room, which is negative if no line passes through all. Least squares would not do
/// for 8-bit elements, which saturate.
double centre_line(ChannelMap& map, DType dtype) {
  std::vector<std::pair<double, double>> bounds;
  bounds.reserve(map.levels.size());
  for (const Level& level : map.levels) {
    bounds.push_back(rounding_to(level.element, dtype));
  }
  const auto room_at = [&](double slope) {
    double floor = -DBL_MAX;
    double ceiling = DBL_MAX;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      floor = std::max(floor, bounds[i].first - slope * map.levels[i].pixel);
      ceiling = std::min(ceiling, bounds[i].second - slope * map.levels[i].pixel);
    }
    map.line = {slope, (floor + ceiling) / 2};
    return (ceiling - floor) / 2;
  };
  // The room is concave in the slope.
  double low = map.line.slope / 4;
  double high = map.line.slope * 16;
  for (int round = 0; round < 80; ++round) {
    const double third = (high - low) / 3;
    if (room_at(low + third) < room_at(high - third)) {
      low += third;
    } else {
      high -= third;
    }
  }
  return room_at(low);
}

/// Fills `map`, with `likely_slope` where the channel shows none.
Agreement map_channel(const Tally& tally, double likely_slope, DType dtype, bool is_unrounded,
                      ChannelMap& map) {
  const Moments& picture = tally.picture;
  const double slope = tally.slope() > 0 ? tally.slope() : likely_slope;
  map.line = {slope, (picture.y - slope * picture.x) / picture.n};
  if (tally.padding.n > 0) {
    map.padding = tally.padding.y / tally.padding.n;
  }
  const double reach =
      std::max({255 * slope, std::abs(map.line.at(0)), std::abs(map.line.at(255))});
  const double last_bits = 4 * FLT_EPSILON * reach;
  map.tolerance = dtype == DType::f16 ? 0x1p-10 * reach : last_bits;

  bool is_function = true;
  for (int pixel = 0; pixel < 256; ++pixel) {
    if (tally.has(pixel)) {
      const float element = is_unrounded ? map.line.at(pixel) : tally.low[pixel];
      map.levels.push_back({pixel, element});
      is_function = is_function && tally.high[pixel] - tally.low[pixel] <= last_bits;
    }
  }
  if (is_unrounded) {
    map.tolerance = std::max(map.tolerance, kUnroundedTolerance * slope);
    is_function = std::sqrt(picture.unexplained() / picture.n) <= map.tolerance / 2;
  }
  const bool is_flat = map.levels.size() == 1;
  if (!is_function || (!is_flat && picture.slope() == 0)) {
    return Agreement::loose;
  }
  if (!is_flat && !is_unrounded && centre_line(map, dtype) < -map.tolerance) {
    // Where few values repeat, any pixels would pass for a curve.
    return picture.n >= 4.0 * map.levels.size() ? Agreement::curved : Agreement::loose;
  }
  return tally.low[Tally::kPadding] < tally.high[Tally::kPadding] ? Agreement::padded
                                                                  : Agreement::linear;
}

}  // namespace

Mapping map_levels(const Target& target, const Tensor& pixels, Channels order, Rect content,
                   int row_step) {
  const bool is_unrounded = pixels.dtype() == DType::f32;
  std::vector<Tally> tallies;
  double steepest = 0;
  double largest = 0;
  for (int channel = 0; channel < target.channels; ++channel) {
    const int plane = order == Channels::bgr ? 2 - channel : channel;
    const auto tally_from = [&](const auto* first) {
      return tally_channel(target, channel, first + target.index(plane, 0), content, row_step);
    };
    const Tally& tally = tallies.emplace_back(
        is_unrounded ? tally_from(static_cast<const float*>(pixels.view().data))
                     : tally_from(first_pixel(pixels)));
    steepest = std::max(steepest, tally.slope());
    largest = std::max(largest, std::abs(tally.picture.y / tally.picture.n));
  }
  const double by_range = largest < 4 && size_of(target.dtype) > 1 ? 1 / 255.0 : 1;

  Mapping mapping{.agreement = Agreement::linear, .unexplained = 0, .is_unrounded = is_unrounded};
  for (const Tally& tally : tallies) {
    ChannelMap& map = mapping.channels.emplace_back();
    const Agreement agreement =
        map_channel(tally, steepest > 0 ? steepest : by_range, target.dtype, is_unrounded, map);
    mapping.agreement = std::max(mapping.agreement, agreement);
    const Moments whole{.n = tally.picture.n + tally.padding.n,
                        .y = tally.picture.y + tally.padding.y,
                        .yy = tally.picture.yy + tally.padding.yy};
    const double left = tally.picture.unexplained() + tally.padding.scatter();
    // A flat channel has no variance to explain, but it does not show a picture that has some.
    const bool is_blank = agreement == Agreement::loose && tally.picture.slope() == 0;
    mapping.unexplained +=
        (is_blank ? 1 : left / std::max(whole.scatter(), DBL_MIN)) / target.channels;
    mapping.rms_levels += tally.picture.unexplained() / tally.picture.n /
                          (map.line.slope * map.line.slope) / target.channels;
  }
  mapping.rms_levels = std::sqrt(mapping.rms_levels);
  return mapping;
}

}  // namespace foveal::match
