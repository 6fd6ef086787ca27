// The formulas here follow Pillow and OpenCV 5 operation by operation, down to which values are
// f32, because a difference in the last bit of a position moves a weight.

#include "ops/resize_plan.h"

#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>

namespace foveal::ops {
namespace {

/// Outputs `begin` to `begin + length - 1` of an axis that goes from `source` to `resized`.
struct Axis {
  int source;
  int resized;
  int begin;
  int length;
  /// The edges of Pillow's box.
  float from;
  float to;

  [[nodiscard]] double pillow_step() const { return static_cast<double>(to - from) / resized; }
  [[nodiscard]] bool only_cuts() const { return pillow_step() == 1 && from == std::floor(from); }
  [[nodiscard]] double zoom() const { return static_cast<double>(resized) / source; }
  [[nodiscard]] double opencv_step() const { return 1 / zoom(); }
  [[nodiscard]] int whole_step() const { return static_cast<int>(std::nearbyint(opencv_step())); }
  [[nodiscard]] bool has_whole_step() const {
    return std::abs(opencv_step() - whole_step()) < DBL_EPSILON;
  }
};

/// `weigh(output, weights)` appends an output's weights and returns its first tap. `fix` turns a
/// weight into fixed point.
template <class Weigh, class Fix>
Taps tabulate(const Axis& axis, const Weigh& weigh, const Fix& fix) {
  Taps taps{.source_length = axis.source};
  AlignedVector<double> ragged;
  AlignedVector<std::size_t> starts{0};
  taps.first.reserve(axis.length);
  starts.reserve(axis.length + 1);
  ragged.reserve(2 * starts.capacity());
  for (int output = axis.begin; output < axis.begin + axis.length; ++output) {
    taps.first.push_back(weigh(output, ragged));
    taps.count = std::max(taps.count, static_cast<int>(ragged.size() - starts.back()));
    starts.push_back(ragged.size());
  }
  taps.weights.resize(taps.at(axis.length, 0));
  taps.fixed.resize(taps.weights.size());
  for (int output = 0; output < axis.length; ++output) {
    std::size_t to = taps.at(output, 0);
    for (std::size_t from = starts[output]; from < starts[output + 1]; ++from, ++to) {
      taps.weights[to] = static_cast<float>(ragged[from]);
      taps.fixed[to] = static_cast<std::int32_t>(fix(ragged[from]));
    }
  }
  return taps;
}

/// Each output weighs `count` samples alike, from `first(output)` on.
template <class First>
Taps equal_taps(const Axis& axis, int count, const First& first) {
  const auto weigh = [&](int output, AlignedVector<double>& weights) {
    weights.insert(weights.end(), count, 1);
    return std::min(first(output), axis.source - 1);
  };
  return tabulate(axis, weigh, [](double weight) { return weight; });
}

Taps opencv_nearest(const Axis& axis) {
  return equal_taps(axis, 1,
                    [&](int output) { return static_cast<int>(output * axis.opencv_step()); });
}

Taps pillow_nearest(const Axis& axis) {
  // Pillow adds the step again and again, and the rounding errors add up with it.
  double position = axis.from + axis.pillow_step() / 2;
  int reached = 0;
  return equal_taps(axis, 1, [&](int output) {
    for (; reached < output; ++reached) {
      position += axis.pillow_step();
    }
    return static_cast<int>(position);
  });
}

/// `enlarging_area` selects the positions that OpenCV's area mode uses when an axis grows.
Taps opencv_linear(const Axis& axis, bool is_x, bool enlarging_area) {
  const auto weigh = [&](int output, AlignedVector<double>& weights) {
    auto position = static_cast<float>((output + 0.5) * axis.opencv_step() - 0.5);
    auto left = static_cast<int>(std::floor(position));
    if (enlarging_area) {
      left = static_cast<int>(output * axis.opencv_step());
      position = std::max(0.F, static_cast<float>(output + 1 - (left + 1) * axis.zoom()));
    }
    float fraction = position - std::floor(position);
    // Rows beyond an edge keep their weights, which shows in the rounding; columns do not.
    if (is_x && (left < 0 || left >= axis.source - 1)) {
      left = std::clamp(left, 0, axis.source - 1);
      fraction = 0;
    }
    weights.insert(weights.end(), {1 - fraction, fraction});
    return left;
  };
  return tabulate(axis, weigh,
                  [](double weight) { return std::nearbyint(weight * (1 << kLinearBits)); });
}

Taps opencv_area(const Axis& axis) {
  const auto weigh = [&](int output, AlignedVector<double>& weights) {
    constexpr double kNegligible = 1e-3;
    const double from = output * axis.opencv_step();
    const double to = from + axis.opencv_step();
    const double width = std::min(axis.opencv_step(), axis.source - from);
    const int end = std::min(static_cast<int>(to), axis.source - 1);
    const int begin = std::min(static_cast<int>(std::ceil(from)), end);
    const bool leads = begin - from > kNegligible;
    if (leads) {
      weights.push_back((begin - from) / width);
    }
    weights.insert(weights.end(), end - begin, 1 / width);
    if (to - end > kNegligible) {
      weights.push_back(std::min({to - end, 1.0, width}) / width);
    }
    return leads ? begin - 1 : begin;
  };
  return tabulate(axis, weigh, [](double) { return 0; });
}

struct Filter {
  double radius;
  double (*at)(double x);
};

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double cubic(double x) {
  const double a = std::abs(x);
  if (a < 1) {
    return (1.5 * a - 2.5) * a * a + 1;
  }
  return a < 2 ? (((a - 5) * a + 8) * a - 4) * -0.5 : 0;
}

Filter pillow_filter(Resize mode) {
  switch (mode) {
    case Resize::pillow_box: return {0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1. : 0.; }};
    case Resize::pillow_bicubic: return {2, cubic};
    case Resize::pillow_lanczos:
      return {3, [](double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }};
    default: return {1, [](double x) { return std::max(0., 1 - std::abs(x)); }};
  }
}

Taps pillow_filtered(const Axis& axis, Filter filter) {
  const double spread = std::max(axis.pillow_step(), 1.0);
  const double reach = filter.radius * spread;
  const auto weigh = [&](int output, AlignedVector<double>& weights) {
    if (axis.only_cuts()) {
      weights.push_back(1);
      return static_cast<int>(axis.from) + output;
    }
    const double centre = axis.from + (output + 0.5) * axis.pillow_step();
    const int begin = std::max(0, static_cast<int>(std::trunc(centre - reach + 0.5)));
    const int end = std::min(axis.source, static_cast<int>(std::trunc(centre + reach + 0.5)));
    for (int i = begin; i < end; ++i) {
      weights.push_back(filter.at((i - centre + 0.5) * (1 / spread)));
    }
    const auto added = weights.end() - (end - begin);
    if (const double sum = std::accumulate(added, weights.end(), 0.0); sum != 0) {
      std::for_each(added, weights.end(), [&](double& weight) { weight /= sum; });
    }
    return begin;
  };
  return tabulate(axis, weigh, [](double weight) {
    return std::trunc(weight * (1 << kPillowBits) + std::copysign(0.5, weight));
  });
}

/// At an odd whole ratio, such as 1920 to 640, every output falls exactly on one sample.
bool only_picks(const Taps& taps) {
  for (int output = 0; output < taps.outputs(); ++output) {
    if (taps.weights[taps.at(output, 1)] != 0) {
      return false;
    }
  }
  return true;
}

ResizePlan plan_linear(const Axis& x, const Axis& y, bool enlarging_area) {
  ResizePlan plan{Arithmetic::linear, opencv_linear(x, true, enlarging_area),
                  opencv_linear(y, false, enlarging_area)};
  if (!only_picks(plan.x) || !only_picks(plan.y)) {
    return plan;
  }
  const auto first_taps = [](const Axis& axis, const Taps& taps) {
    return equal_taps(axis, 1, [&](int output) { return taps.index(output - axis.begin, 0); });
  };
  return {Arithmetic::pick, first_taps(x, plan.x), first_taps(y, plan.y)};
}

ResizePlan plan_area(const Axis& x, const Axis& y) {
  if (x.resized > x.source || y.resized > y.source) {
    return plan_linear(x, y, true);
  }
  // Beyond these limits a row's sum is not exact in f32, or OpenCV's own total overflows.
  const bool sums_fit = x.whole_step() <= 1 << 16 && y.whole_step() <= (1 << 23) / x.whole_step();
  if (!x.has_whole_step() || !y.has_whole_step() || !sums_fit) {
    return {Arithmetic::area, opencv_area(x), opencv_area(y)};
  }
  if (x.whole_step() == 2 && y.whole_step() == 2) {
    return plan_linear(x, y, false);
  }
  const auto boxes = [](const Axis& axis) {
    return equal_taps(axis, axis.whole_step(),
                      [&](int output) { return output * axis.whole_step(); });
  };
  return {Arithmetic::box_mean, boxes(x), boxes(y)};
}

}  // namespace

bool is_pillow(Resize mode) { return mode >= Resize::pillow_nearest; }

bool is_pillow_filter(Resize mode) { return mode > Resize::pillow_nearest; }

bool resizes_height_first(int release, Size source, Size resized) {
  const std::int64_t rows_removed = source.height - resized.height;
  const std::int64_t columns_removed = source.width - resized.width;
  return rows_removed > 0 && (release == 12 ? source.height > 100LL * source.width
                                            : rows_removed > 2 * columns_removed);
}

ResizePlan plan_resize(Resize mode, Size source, Size resized, Rect window,
                       const PillowChoices& pillow) {
  const Box box = pillow.box.value_or(
      Box{0, 0, static_cast<float>(source.width), static_cast<float>(source.height)});
  const Axis x{source.width, resized.width, window.x, window.width, box.x1, box.x2};
  const Axis y{source.height, resized.height, window.y, window.height, box.y1, box.y2};
  switch (source == resized ? Resize::opencv_nearest : mode) {
    case Resize::opencv_nearest: return {Arithmetic::pick, opencv_nearest(x), opencv_nearest(y)};
    case Resize::pillow_nearest: return {Arithmetic::pick, pillow_nearest(x), pillow_nearest(y)};
    case Resize::opencv_linear: return plan_linear(x, y, false);
    case Resize::opencv_area: return plan_area(x, y);
    default: break;
  }
  const Filter filter = pillow_filter(mode);
  return {Arithmetic::pillow, pillow_filtered(x, filter), pillow_filtered(y, filter),
          resizes_height_first(pillow.release, source, resized)};
}

}  // namespace foveal::ops
