#include "bringup/match/probe.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

#include "bringup/match/levels.h"
#include "results/tile_grid.h"

namespace foveal::match {
namespace {

constexpr int kCellsAcross = 12;

/// Keeps the `count` that leave least unexplained, and of equals the earlier.
template <class T>
void keep_best(std::vector<T>& items, std::size_t count) {
  std::ranges::stable_sort(items, {}, &T::unexplained);
  items.resize(std::min(items.size(), count));
}

/// From `longest` down to a fifth of it.
std::vector<int> trial_lengths(int longest) {
  std::vector<int> lengths;
  for (int length = longest; length >= std::max(longest / 5, kCellsAcross);
       length = length * 7 / 8) {
    lengths.push_back(length);
  }
  return lengths;
}

}  // namespace

Probe::Probe(const View& view, const Target& target) : tensor_(target.size) {
  // Green is in the middle in either order. Where it is flat, red plus blue is as neutral.
  const std::span green(target.row(target.channels / 2, 0), target.index(1, 0));
  const bool is_flat = std::ranges::adjacent_find(green, std::not_equal_to()) == green.end();
  const int first = is_flat ? 0 : target.channels / 2;
  const int second = target.channels - 1 - first;
  std::vector<float> plane(green.size());
  std::transform(target.row(first, 0), target.row(first, 0) + plane.size(), target.row(second, 0),
                 plane.begin(), std::plus());
  few_ = choose_samples(plane, 10);
  many_ = choose_samples(plane, 36);

  std::vector<Moments> cells(kCellsAcross * kCellsAcross);
  for (int y = 0; y < tensor_.height; ++y) {
    Moments* row = &cells[y * kCellsAcross / tensor_.height * kCellsAcross];
    for (int x = 0; x < tensor_.width; ++x) {
      row[x * kCellsAcross / tensor_.width].add(0, plane[target.index(0, y) + x]);
    }
  }
  for (const Moments& cell : cells) {
    cells_.push_back(cell.y / std::max(cell.n, 1.0));
  }

  PreprocessOptions whole = view.framing;
  whole.fit = Fit::none;
  whole.channels = target.channels == 1 ? Channels::gray : Channels::rgb;
  const Tensor planes = pixels_of(view.image, whole);
  picture_ = {static_cast<int>(planes.shape()[3]), static_cast<int>(planes.shape()[2])};
  const std::size_t width = picture_.width;
  pixels_.resize(width * picture_.height);
  sums_.resize((width + 1) * (picture_.height + 1));
  const std::uint8_t* one = first_pixel(planes) + first * pixels_.size();
  const std::uint8_t* other = first_pixel(planes) + second * pixels_.size();
  for (std::size_t at = 0, sum = width + 2; at < pixels_.size(); ++sum) {
    std::uint32_t along_row = 0;
    for (std::size_t x = 0; x < width; ++x, ++at, ++sum) {
      along_row += pixels_[at] = (one[at] + other[at]) / 2;
      sums_[sum] = sums_[sum - width - 1] + along_row;
    }
  }
}

/// One from each cell of a grid. Every other is at its cell's steepest edge, so that a small part
/// on a plain belt is not missed.
std::vector<Probe::Sample> Probe::choose_samples(std::span<const float> plane, int across) const {
  const auto at = [&](int x, int y) {
    return plane[static_cast<std::size_t>(std::max(y, 0)) * tensor_.width + std::max(x, 0)];
  };
  const auto steepest_in = [&](Rect cell) {
    Sample best{cell.x, cell.y, -1};
    for (int y = cell.y; y < cell.y + cell.height; ++y) {
      for (int x = cell.x; x < cell.x + cell.width; ++x) {
        const float edge = std::abs(at(x, y) - at(x - 1, y)) + std::abs(at(x, y) - at(x, y - 1));
        best = edge > best.value ? Sample{x, y, edge} : best;
      }
    }
    return best;
  };
  std::vector<Sample> samples;
  for (int row = 0; row < across; ++row) {
    for (int column = 0; column < across; ++column) {
      Rect cell{column * tensor_.width / across, row * tensor_.height / across};
      cell.width = std::max((column + 1) * tensor_.width / across - cell.x, 1);
      cell.height = std::max((row + 1) * tensor_.height / across - cell.y, 1);
      Sample sample = (row + column) % 2 == 0 ? steepest_in(cell)
                                              : Sample{cell.x + row * 7 % cell.width,
                                                       cell.y + column * 7 % cell.height};
      sample.value = at(sample.x, sample.y);
      samples.push_back(sample);
    }
  }
  return samples;
}

inline double Probe::pixel(int x, int y) const {
  return pixels_[static_cast<std::size_t>(std::min(y, picture_.height - 1)) * picture_.width +
                 std::min(x, picture_.width - 1)];
}

inline double Probe::interpolate(double x, double y) const {
  x = std::max(x, 0.0);
  y = std::max(y, 0.0);
  const int left = static_cast<int>(x);
  const int top = static_cast<int>(y);
  const double across = x - left;
  const double upper = pixel(left, top) * (1 - across) + pixel(left + 1, top) * across;
  const double lower = pixel(left, top + 1) * (1 - across) + pixel(left + 1, top + 1) * across;
  return upper + (lower - upper) * (y - top);
}

inline double Probe::box_mean(double left, double top, double width, double height) const {
  // Halves round up; the coordinates are not negative.
  const auto rounded = [](double value) { return (static_cast<int>(2 * value) + 1) / 2; };
  const int x1 = std::min(rounded(left), picture_.width - 1);
  const int y1 = std::min(rounded(top), picture_.height - 1);
  const int x2 = std::clamp(rounded(left + width), x1 + 1, picture_.width);
  const int y2 = std::clamp(rounded(top + height), y1 + 1, picture_.height);
  const std::uint32_t* above = &sums_[y1 * (picture_.width + std::size_t{1})];
  const std::uint32_t* below = &sums_[y2 * (picture_.width + std::size_t{1})];
  return static_cast<double>(below[x2] - below[x1] - above[x2] + above[x1]) /
         (static_cast<double>(x2 - x1) * (y2 - y1));
}

double Probe::unexplained(const Placement& placement, std::span<const Sample> samples) const {
  const Rect& placed = placement.placed;
  const Box box = placement.box.value_or(box_of({0, 0, picture_.width, picture_.height}));
  const double step_x = static_cast<double>(box.x2 - box.x1) / placed.width;
  const double step_y = static_cast<double>(box.y2 - box.y1) / placed.height;
  // Every resize is near one of these: it averages, interpolates, or picks from the corner.
  Moments averaged;
  Moments interpolated;
  Moments picked;
  Moments padding;
  Moments all;
  for (const Sample& sample : samples) {
    const int x = sample.x - placed.x;
    const int y = sample.y - placed.y;
    all.add(0, sample.value);
    if (x < 0 || y < 0 || x >= placed.width || y >= placed.height) {
      padding.add(0, sample.value);
      continue;
    }
    const double left = box.x1 + x * step_x;
    const double top = box.y1 + y * step_y;
    averaged.add(box_mean(left, top, step_x, step_y), sample.value);
    interpolated.add(interpolate(left + step_x / 2 - 0.5, top + step_y / 2 - 0.5), sample.value);
    picked.add(pixel(static_cast<int>(left), static_cast<int>(top)), sample.value);
  }
  const double least =
      std::min({averaged.unexplained(), interpolated.unexplained(), picked.unexplained()});
  return (least + padding.scatter()) / std::max(all.scatter(), DBL_MIN);
}

std::vector<Probe::Ranked> Probe::shortlist(const Fits& fits) const {
  const auto rank = [&](std::size_t i, std::span<const Sample> samples) {
    return Ranked{i, unexplained(fits.placements[i], samples)};
  };
  std::vector<Ranked> rare;
  for (std::size_t i = fits.everyday; i < fits.placements.size(); ++i) {
    rare.push_back(rank(i, few_));
  }
  keep_best(rare, 200);
  for (Ranked& one : rare) {
    one = rank(one.placement, many_);
  }
  keep_best(rare, 16);

  std::vector<Ranked> ranked;
  ranked.reserve(fits.everyday);
  for (std::size_t i = 0; i < fits.everyday; ++i) {
    ranked.push_back(rank(i, many_));
  }
  ranked.insert(ranked.end(), rare.begin(), rare.end());
  keep_best(ranked, ranked.size());
  return ranked;
}

Probe::Located Probe::compare_blurred(Rect region) const {
  const double width = static_cast<double>(region.width) / kCellsAcross;
  const double height = static_cast<double>(region.height) / kCellsAcross;
  Moments moments;
  for (int row = 0; row < kCellsAcross; ++row) {
    for (int column = 0; column < kCellsAcross; ++column) {
      moments.add(box_mean(region.x + column * width, region.y + row * height, width, height),
                  cells_[row * kCellsAcross + column]);
    }
  }
  return {region, moments.scatter() > 0 ? moments.unexplained() / moments.scatter() : 1};
}

/// Moves the region and each of its edges for as long as that helps, in ever smaller steps.
Probe::Located Probe::refine(Located start) const {
  constexpr std::array kMoves = std::to_array<Rect>(
      {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}, {1, 0, -1, 0}, {0, 1, 0, -1}});
  Located best = start;
  for (int step = std::max(best.region.width / kCellsAcross, 1); step > 0;) {
    const Rect from = best.region;
    for (const Rect& move : kMoves) {
      for (const int by : {step, -step}) {
        const Rect to{from.x + by * move.x, from.y + by * move.y, from.width + by * move.width,
                      from.height + by * move.height};
        if (std::min(to.x, to.y) >= 0 && std::min(to.width, to.height) >= kCellsAcross &&
            to.x + to.width <= picture_.width && to.y + to.height <= picture_.height) {
          best = std::ranges::min(best, compare_blurred(to), {}, &Located::unexplained);
        }
      }
    }
    step = best.region == from ? step / 2 : step;
  }
  return best;
}

Probe::Located Probe::locate() const {
  std::vector<Located> starts{compare_blurred({0, 0, picture_.width, picture_.height})};
  const auto slide = [&](int width, int height) {
    for (int y = 0; y + height <= picture_.height; y += height / kCellsAcross) {
      for (int x = 0; x + width <= picture_.width; x += width / kCellsAcross) {
        starts.push_back(compare_blurred({x, y, width, height}));
      }
    }
  };
  for (const int width : trial_lengths(picture_.width)) {
    for (const int height : trial_lengths(picture_.height)) {
      // RandomResizedCrop distorts by up to 4:3.
      const double distortion = 1.0 * width / height * tensor_.height / tensor_.width;
      if (distortion > 0.7 && distortion < 1.4) {
        slide(width, height);
      }
    }
  }
  keep_best(starts, 8);
  for (Located& start : starts) {
    start = refine(start);
  }
  return std::ranges::min(starts, {}, &Located::unexplained);
}

}  // namespace foveal::match
