#include "bringup/teach/calibration.h"

#include <algorithm>
#include <cmath>

#include "bank/scorer.h"
#include "bringup/rates.h"

namespace foveal::teach {
namespace {

/// A few images can agree by chance, so a spread is at least this share of the usual distance.
constexpr double kLeastSpread = 0.02;
constexpr double kLeastDistance = 1e-3;

double median_of(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

std::vector<double> in_view(const Distances& distances, std::size_t view) {
  std::vector<double> values(distances.size());
  std::ranges::transform(distances, values.begin(), [=](const auto& own) { return own[view]; });
  return values;
}

struct Sums {
  double count = 0;
  double values = 0;
  double squares = 0;

  void add(double value, double weight = 1) {
    count += weight;
    values += weight * value;
    squares += weight * value * value;
  }

  [[nodiscard]] bank::View as_view() const {
    const double mean = values / count;
    const double deviation = std::sqrt(std::max(squares - values * mean, 0.0) / (count - 1));
    return {.usual = static_cast<float>(mean),
            .spread = static_cast<float>(std::max(deviation, kLeastSpread * mean + kLeastDistance))};
  }
};

}  // namespace

std::vector<std::size_t> find_outliers(const Distances& distances) {
  // In standard deviations, which the median deviation gives whatever the outliers are.
  constexpr double kFarthest = 5;
  constexpr double kDeviationsPerMedian = 1.4826;
  // The fewer the images, the less certain their spread.
  const double reach = kFarthest * (1 + 6.0 / static_cast<double>(distances.size()));
  std::vector<double> limits;
  for (std::size_t view = 0; view < distances.front().size(); ++view) {
    std::vector values = in_view(distances, view);
    const double median = median_of(values);
    std::ranges::transform(values, values.begin(), [=](double one) { return std::abs(one - median); });
    limits.push_back(median + reach * std::max(kDeviationsPerMedian * median_of(values),
                                               2 * kLeastSpread * median + kLeastDistance));
  }
  std::vector<std::size_t> outliers;
  for (std::size_t image = 0; image < distances.size(); ++image) {
    if (!std::ranges::equal(distances[image], limits, std::less_equal())) {
      outliers.push_back(image);
    }
  }
  return outliers;
}

Calibration::Calibration(const Distances& distances, double false_reject)
    : excesses_(distances.size(), -INFINITY) {
  constexpr double kLeastLimit = 0.5;
  for (std::size_t view = 0; view < distances.front().size(); ++view) {
    Sums all;
    std::ranges::for_each(in_view(distances, view), [&](double value) { all.add(value); });
    views_.push_back(all.as_view());
    for (std::size_t image = 0; image < distances.size(); ++image) {
      Sums others = all;
      others.add(distances[image][view], -1);
      excesses_[image] =
          std::max<double>(excesses_[image], others.as_view().excess(distances[image][view]));
    }
  }
  limit_ = static_cast<float>(
      std::max(PartScores{.good = excesses_}.threshold_for(false_reject), kLeastLimit));
}

bank::Bank Calibration::applied_to(bank::Bank bank) const {
  bank.limit = limit_;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    bank.views[i].usual = views_[i].usual;
    bank.views[i].spread = views_[i].spread;
  }
  return bank;
}

double Calibration::score(std::size_t image) const {
  return bank::score_of(static_cast<float>(excesses_[image]), limit_);
}

}  // namespace foveal::teach
