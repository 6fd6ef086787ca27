#include "results/difference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/tensors.h"

namespace foveal::compare {
namespace {

TensorView without_unit_axes(TensorView view) {
  for (std::size_t axis = view.shape.size(); axis-- > 0;) {
    if (view.shape[axis] == 1) {
      view.shape.erase(view.shape.begin() + axis);
      view.strides.erase(view.strides.begin() + axis);
    }
  }
  return view;
}

/// `view` with its channels moved from the front to the back or the other way, if that gives it
/// `shape`. A batch axis may come before them.
std::optional<TensorView> turned_to(const TensorView& view, const Shape& shape) {
  const std::ptrdiff_t rank = std::ssize(view.shape);
  const std::ptrdiff_t first = rank == 4 ? 1 : 0;
  for (const std::ptrdiff_t middle : {first + 1, rank - 1}) {
    TensorView turned = view;
    std::rotate(turned.shape.begin() + first, turned.shape.begin() + middle, turned.shape.end());
    std::rotate(turned.strides.begin() + first, turned.strides.begin() + middle,
                turned.strides.end());
    if (turned.shape == shape) {
      return turned;
    }
  }
  return std::nullopt;
}

std::vector<float> floats_of(const TensorView& tensor) {
  std::vector<float> scratch;
  const std::span<const float> values = as_floats(tensor, scratch);
  if (scratch.empty()) {
    scratch.assign(values.begin(), values.end());
  }
  return scratch;
}

Shape place_of(std::size_t index, Shape shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto length = static_cast<std::size_t>(shape[axis]);
    shape[axis] = static_cast<std::int64_t>(index % length);
    index /= length;
  }
  return shape;
}

bool has_odd_values(const Difference& difference) {
  return difference.nan + difference.infinite > 0;
}

}  // namespace

double TensorLimits::relative() const {
  return max_relative.value_or(std::sqrt(2 * (1 - min_cosine)));
}

std::string Difference::breach(const TensorLimits& limits) const {
  if (has_odd_values(*this)) {
    const std::int64_t count = nan > 0 ? nan : infinite;
    return fmt::format("{} {} {}", count, count == 1 ? "value is" : "values are",
                       nan > 0 ? "NaN" : "infinite on one side");
  }
  if (cosine < limits.min_cosine) {
    return fmt::format("cosine {:.6f} is below {}", cosine, limits.min_cosine);
  }
  if (relative > limits.relative()) {
    return fmt::format("relative error {:.3g} is above {:.3g}", relative, limits.relative());
  }
  if (limits.max_abs && max_abs > *limits.max_abs) {
    return fmt::format("maximum error {:.3g} is above {}", max_abs, *limits.max_abs);
  }
  if (limits.mean_abs && mean_abs > *limits.mean_abs) {
    return fmt::format("mean error {:.3g} is above {}", mean_abs, *limits.mean_abs);
  }
  return {};
}

std::optional<Aligned> align(const TensorView& a, const TensorView& b) {
  if (a.element_count() != b.element_count()) {
    return std::nullopt;
  }
  const Shape wanted = without_unit_axes(a).shape;
  const TensorView given = without_unit_axes(b);
  if (given.shape == wanted || given.shape.size() <= 1 || wanted.size() <= 1) {
    return Aligned{given.shape.size() > wanted.size() ? b.shape : a.shape, floats_of(a),
                   floats_of(b)};
  }
  if (const std::optional turned = turned_to(given, wanted)) {
    return Aligned{a.shape, floats_of(a), floats_of(*turned), true};
  }
  return std::nullopt;
}

void Tally::add(const Aligned& pair, std::size_t image) {
  Tally one;
  Difference& worst = one.worst_;
  std::optional<std::size_t> largest;
  std::optional<std::size_t> first_odd;
  for (std::size_t i = 0; i < pair.a.size(); ++i) {
    const double a = pair.a[i];
    const double b = pair.b[i];
    const double error = std::abs(a - b);
    if (std::isfinite(error)) {
      one.ab_ += a * b;
      one.aa_ += a * a;
      one.bb_ += b * b;
      one.squared_ += error * error;
      one.absolute_ += error;
      ++one.count_;
      if (error > worst.max_abs) {
        worst.max_abs = error;
        largest = i;
      }
    } else if (a != b) {
      ++(std::isnan(a) || std::isnan(b) ? worst.nan : worst.infinite);
      first_odd = first_odd.value_or(i);
    }
  }
  if (const std::optional at = first_odd ? first_odd : largest) {
    worst.worst_at = place_of(*at, pair.shape);
    worst.worst_a = pair.a[*at];
    worst.worst_b = pair.b[*at];
    worst.worst_image = image;
  }
  add(one);
}

void Tally::add(const Tally& other) {
  ab_ += other.ab_;
  aa_ += other.aa_;
  bb_ += other.bb_;
  squared_ += other.squared_;
  absolute_ += other.absolute_;
  count_ += other.count_;
  const bool is_worse = !has_odd_values(worst_) &&
                        (has_odd_values(other.worst_) || other.worst_.max_abs > worst_.max_abs);
  Difference worst = is_worse ? other.worst_ : worst_;
  worst.max_abs = std::max(worst_.max_abs, other.worst_.max_abs);
  worst.nan = worst_.nan + other.worst_.nan;
  worst.infinite = worst_.infinite + other.worst_.infinite;
  worst_ = std::move(worst);
}

Difference Tally::difference() const {
  Difference result = worst_;
  if (squared_ > 0) {
    const double lengths = std::sqrt(aa_) * std::sqrt(bb_);
    result.cosine = lengths > 0 ? std::clamp(ab_ / lengths, -1.0, 1.0) : 0;
    result.relative = std::sqrt(squared_ / (aa_ > 0 ? aa_ : bb_));
    result.mean_abs = absolute_ / static_cast<double>(count_);
  }
  return result;
}

std::vector<int> pair_outputs(std::span<const NamedTensor> a, std::span<const NamedTensor> b) {
  std::vector<int> pairs(a.size(), -1);
  const auto is_free = [&](int j) { return std::ranges::count(pairs, j) == 0; };
  for (std::size_t i = 0; i < a.size(); ++i) {
    const int j = std::ranges::find(b, a[i].name, &NamedTensor::name) - b.begin();
    // Converters number their outputs, and not always in one order.
    if (j < std::ssize(b) && is_free(j) &&
        a[i].tensor.view().element_count() == b[j].tensor.view().element_count()) {
      pairs[i] = j;
    }
  }
  std::vector<std::tuple<double, std::size_t, int>> candidates;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (int j = 0; pairs[i] < 0 && j < std::ssize(b); ++j) {
      if (const auto pair = is_free(j) ? align(a[i].tensor, b[j].tensor) : std::nullopt) {
        Tally tally;
        tally.add(*pair);
        candidates.emplace_back(tally.difference().relative, i, j);
      }
    }
  }
  std::ranges::sort(candidates);
  for (const auto& [distance, i, j] : candidates) {
    if (pairs[i] < 0 && is_free(j)) {
      pairs[i] = j;
    }
  }
  return pairs;
}

}  // namespace foveal::compare
