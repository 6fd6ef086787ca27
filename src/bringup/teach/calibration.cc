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
/// The view of the whole frame is a guard against gross changes, and is to stay out of the way
/// otherwise. These are in its mean distances.
constexpr double kGuardMargin = 3;
constexpr double kGuardSpread = 0.5;
constexpr double kAllOver = 2;

double median_of(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

/// Few images leave the spread uncertain. Among many, the largest excess grows as that of a Gumbel
/// distribution does, since each is itself the largest of many patches'.
double farthest_among(double count) {
  return 4 * (1 + 3 / count) + 0.8 * std::log(std::max(count / 30, 1.0));
}

}  // namespace

Calibration::Sample::Sample(std::vector<double> distances, bool is_guard)
    : values_(std::move(distances)), is_guard_(is_guard) {
  // Of a normal distribution, these are two and a half standard deviations.
  constexpr double kMedianDeviations = 3.7;
  const double median = median_of(values_);
  std::vector deviations = values_;
  for (double& value : deviations) {
    value = std::abs(value - median);
  }
  const double reach = kMedianDeviations * median_of(deviations);
  for (double& value : values_) {
    value = std::clamp(value, median - reach, median + reach);
    sum_ += value;
    squares_ += value * value;
  }
}

void Calibration::Sample::describe(bank::View& view, std::optional<std::size_t> without) const {
  const double own = without ? values_[*without] : 0;
  const auto count = static_cast<double>(values_.size() - (without ? 1 : 0));
  const double mean = (sum_ - own) / count;
  const double variance = std::max(squares_ - own * own - count * mean * mean, 0.0) / (count - 1);
  const double least = (is_guard_ ? kGuardSpread : kLeastSpread) * mean + kLeastDistance;
  view.usual = static_cast<float>(is_guard_ ? kGuardMargin * mean : mean);
  view.spread = static_cast<float>(std::max(std::sqrt(variance), least));
}

Calibration::Calibration(const Learner& learner, double false_reject)
    : excesses_(learner.distances().size(), -INFINITY),
      differs_all_over_(excesses_.size()),
      farthest_(farthest_among(static_cast<double>(excesses_.size()))) {
  constexpr double kLeastLimit = 0.5;
  constexpr double kWidestGap = 1;
  const Distances& distances = learner.distances();
  for (std::size_t index = 0; index < distances.front().size(); ++index) {
    std::vector<double> values(distances.size());
    std::ranges::transform(distances, values.begin(), [=](const auto& own) { return own[index]; });
    const Sample& sample =
        samples_.emplace_back(std::move(values), learner.views()[index].is_whole());
    for (std::size_t image = 0; image < distances.size(); ++image) {
      bank::View view;
      sample.describe(view, image);
      excesses_[image] = std::max<double>(excesses_[image], view.excess(distances[image][index]));
      if (learner.views()[index].is_whole()) {
        differs_all_over_[image] = distances[image][index] > kAllOver * view.usual / kGuardMargin;
      }
    }
  }
  PartScores alike{.good = excesses_};
  std::vector<double>& rising = alike.good;
  std::ranges::sort(rising);
  const auto count = std::ranges::upper_bound(rising, farthest_) - rising.begin();
  rising.resize(std::max<std::size_t>(count, 2));
  // Where the highest alone would set the limit, one bad part among the good would pass all its
  // kin.
  if (rank_for(false_reject, rising.size()) <= 1 &&
      rising.back() - rising[rising.size() - 2] > kWidestGap) {
    rising.pop_back();
  }
  highest_alike_ = rising.back();
  limit_ = static_cast<float>(std::max(alike.threshold_for(false_reject), kLeastLimit));
}

bank::Bank Calibration::applied_to(bank::Bank bank, std::optional<std::size_t> image) const {
  bank.limit = limit_;
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    samples_[i].describe(bank.views[i], image);
  }
  return bank;
}

double Calibration::score(std::size_t image) const {
  return bank::score_of(static_cast<float>(excesses_[image]), limit_);
}

}  // namespace foveal::teach
