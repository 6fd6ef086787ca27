#include "ops/regions/region.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include "ops/regions/polygon.h"

namespace foveal::ops {
namespace {

/// A forest over the runs, in which each tree's root is its earliest run.
class RunForest {
 public:
  explicit RunForest(std::size_t runs) : parents_(runs) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::size_t root_of(std::size_t run) {
    while (parents_[run] != run) {
      run = parents_[run] = parents_[parents_[run]];
    }
    return run;
  }

  void join(std::size_t a, std::size_t b) {
    const auto [first, second] = std::minmax({root_of(a), root_of(b)});
    parents_[second] = first;
  }

 private:
  std::vector<std::size_t> parents_;
};

}  // namespace

std::int64_t pixels_in(RegionView region) {
  return std::transform_reduce(region.begin(), region.end(), std::int64_t{0}, std::plus(),
                               [](const Run& run) { return std::int64_t{run.end} - run.begin; });
}

std::int64_t pixels_in_both(RegionView a, RegionView b) {
  std::int64_t shared = 0;
  for (auto one = a.begin(), other = b.begin(); one != a.end() && other != b.end();) {
    if (one->y == other->y) {
      shared += std::max(std::min(one->end, other->end) - std::max(one->begin, other->begin), 0);
    }
    ++(std::pair(one->y, one->end) < std::pair(other->y, other->end) ? one : other);
  }
  return shared;
}

Rect bounds_of(RegionView region) {
  if (region.empty()) {
    return {};
  }
  const int left = std::ranges::min(region, {}, &Run::begin).begin;
  const int right = std::ranges::max(region, {}, &Run::end).end;
  return {left, region.front().y, right - left, region.back().y + 1 - region.front().y};
}

Region united(std::vector<Run> runs) {
  std::ranges::sort(runs);
  Region region;
  for (const Run& run : runs) {
    if (!region.empty() && region.back().y == run.y && region.back().end >= run.begin) {
      region.back().end = std::max(region.back().end, run.end);
    } else {
      region.push_back(run);
    }
  }
  return region;
}

std::vector<Region> components_of(RegionView region, bool diagonally) {
  const int reach = diagonally ? 1 : 0;
  RunForest forest(region.size());
  for (std::size_t i = 0, above = 0; i < region.size(); ++i) {
    const auto [y, begin, end] = region[i];
    while (std::pair(region[above].y, region[above].end + reach) <= std::pair(y - 1, begin)) {
      ++above;
    }
    for (std::size_t j = above; region[j].y == y - 1 && region[j].begin < end + reach; ++j) {
      forest.join(i, j);
    }
  }
  std::vector<Region> components;
  std::vector<std::size_t> component_of(region.size());
  for (std::size_t i = 0; i < region.size(); ++i) {
    const std::size_t root = forest.root_of(i);
    if (root == i) {
      component_of[i] = components.size();
      components.emplace_back();
    }
    components[component_of[root]].push_back(region[i]);
  }
  return components;
}

double length_of(RegionView region) {
  Polygon ends;
  for (const auto& [y, begin, end] : region) {
    ends.insert(ends.end(), {{1.0 * begin, 1.0 * y}, {end - 1.0, 1.0 * y}});
  }
  const Polygon hull = convex_hull(std::move(ends));
  double longest = -1;
  for (const Vertex& one : hull) {
    for (const Vertex& other : hull) {
      longest = std::max(longest, std::sqrt(dot(one - other, one - other)));
    }
  }
  return longest + 1;
}

void paint(RegionView region, Rect area, const MutableImageView& out) {
  for (int y = 0; y < area.height; ++y) {
    std::memset(out.row(y), 0, area.width);
  }
  for (const auto& [y, begin, end] : region) {
    const int left = std::max(begin, area.x);
    const int right = std::min(end, area.x + area.width);
    if (y >= area.y && y < area.y + area.height && left < right) {
      std::memset(out.row(y - area.y) + left - area.x, 255, right - left);
    }
  }
}

}  // namespace foveal::ops
