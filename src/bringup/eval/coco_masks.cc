#include "bringup/eval/coco_masks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include "core/fail.h"

namespace foveal::eval {
namespace {

/// A polygon's border is drawn on a grid that is this much finer than the pixels.
constexpr int kFineness = 5;

/// A column and a row.
using Spot = std::array<int, 2>;

/// COCO adds a half and then truncates, also below zero.
// NOLINTNEXTLINE(bugprone-incorrect-roundings)
int nearest_spot(double place) { return static_cast<int>(place + 0.5); }

/// Calls `step(spot, next)` along an edge, the way that its longer axis rises.
template <class Step>
void walk_edge(Spot from, Spot to, const Step& step) {
  const int major = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1;
  const int minor = 1 - major;
  if (from[major] > to[major]) {
    std::swap(from, to);
  }
  const int length = to[major] - from[major];
  const auto spot_at = [&](int distance) {
    Spot spot{};
    spot[major] = from[major] + distance;
    spot[minor] = nearest_spot(from[minor] +
                               static_cast<double>(to[minor] - from[minor]) / length * distance);
    return spot;
  };
  for (int distance = 0; distance < length; ++distance) {
    step(spot_at(distance), spot_at(distance + 1));
  }
}

/// Where the border crosses the middle of a column, from the top of each column down.
std::vector<Spot> crossings_of(const ops::Polygon& polygon, Size image) {
  const auto fine = [&](std::size_t i) {
    const auto [x, y] = polygon[i % polygon.size()];
    return Spot{nearest_spot(kFineness * x), nearest_spot(kFineness * y)};
  };
  std::vector<Spot> crossings;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    walk_edge(fine(i), fine(i + 1), [&](Spot a, Spot b) {
      const int left = std::min(a[0], b[0]);
      if (a[0] != b[0] && left % kFineness == kFineness / 2 && left / kFineness < image.width) {
        const double y = (std::min(a[1], b[1]) + 0.5) / kFineness - 0.5;
        crossings.push_back({left / kFineness,
                             static_cast<int>(std::ceil(std::clamp<double>(y, 0, image.height)))});
      }
    });
  }
  std::ranges::sort(crossings);
  return crossings;
}

/// From runs down the columns, each as a Run with its axes swapped, in the order of the columns.
ops::Region transposed(const std::vector<ops::Run>& strips, int height) {
  std::vector<ops::Run> runs;
  std::vector<std::size_t> latest(height, SIZE_MAX);
  for (const auto& [x, top, bottom] : strips) {
    for (int y = top; y < bottom; ++y) {
      if (latest[y] != SIZE_MAX && runs[latest[y]].end == x) {
        ++runs[latest[y]].end;
      } else {
        latest[y] = runs.size();
        runs.push_back({y, x, x + 1});
      }
    }
  }
  return ops::united(std::move(runs));
}

}  // namespace

ops::Region fill_polygons(std::span<const ops::Polygon> polygons, Size image) {
  std::vector<ops::Run> strips;
  for (const ops::Polygon& polygon : polygons) {
    const std::vector crossings = crossings_of(polygon, image);
    for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) {
      strips.push_back({crossings[i][0], crossings[i][1], crossings[i + 1][1]});
    }
  }
  return transposed(strips, image.height);
}

ops::Region region_from_counts(std::span<const std::int64_t> counts, Size image) {
  const std::int64_t height = image.height;
  const std::int64_t pixels = height * image.width;
  std::vector<ops::Run> strips;
  std::int64_t place = 0;
  std::size_t used = 0;
  for (; used < counts.size() && counts[used] >= 0 && counts[used] <= pixels - place; ++used) {
    const std::int64_t end = place + counts[used];
    for (; used % 2 == 1 && place < end; place = (place / height + 1) * height) {
      const std::int64_t top = place % height;
      strips.push_back({static_cast<int>(place / height), static_cast<int>(top),
                        static_cast<int>(std::min(top + end - place, height))});
    }
    place = end;
  }
  if (place != pixels || used != counts.size()) {
    fail(ErrorCode::bad_file, "its 'counts' do not add up to {}x{} pixels", image.width,
         image.height);
  }
  return transposed(strips, image.height);
}

std::vector<std::int64_t> unpack_counts(std::string_view text) {
  // A number is in groups of five bits, lowest first. A sixth bit says that more follow.
  constexpr int kBits = 5;
  constexpr int kMostBits = 40;
  std::vector<std::int64_t> counts;
  std::int64_t number = 0;
  int bits = 0;
  for (const char letter : text) {
    const int group = letter - '0';
    if (group < 0 || group >= 2 << kBits || bits >= kMostBits) {
      fail(ErrorCode::bad_file, "its 'counts' are no compressed runs");
    }
    number += std::int64_t{group % (1 << kBits)} << bits;
    bits += kBits;
    if (group < 1 << kBits) {
      const bool is_negative = group >= 1 << (kBits - 1);
      // From the fourth on, it is the change from the last run of the same value.
      const std::int64_t count = number - (is_negative ? std::int64_t{1} << bits : 0) +
                                 (counts.size() > 2 ? counts.end()[-2] : 0);
      counts.push_back(std::clamp<std::int64_t>(count, -1, std::int64_t{1} << kMostBits));
      number = bits = 0;
    }
  }
  return counts;
}

}  // namespace foveal::eval
