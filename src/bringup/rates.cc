#include "bringup/rates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace foveal {
namespace {

constexpr double kTail = 0.025;
/// So that a rate which is met exactly is not lost to rounding.
constexpr double kSlack = 1e-9;

/// The chance of fewer than `least` hits in so many trials.
double chance_of_fewer(std::size_t least, std::size_t trials, double share) {
  double logarithm = static_cast<double>(trials) * std::log1p(-share);
  double chance = 0;
  for (std::size_t hits = 0; hits < least; ++hits) {
    chance += std::exp(logarithm);
    logarithm += std::log(static_cast<double>(trials - hits) / static_cast<double>(hits + 1) *
                          share / (1 - share));
  }
  return chance;
}

/// The share at which `least` or more hits have this chance: a quantile of the beta distribution.
double share_with(double chance, std::size_t least, std::size_t trials) {
  constexpr int kHalvings = 40;
  double low = 0;
  double high = 1;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (1 - chance_of_fewer(least, trials, middle) < chance ? low : high) = middle;
  }
  return low;
}

std::string percent_digits(double share) {
  return share >= 0.1 ? fmt::format("{:.0f}", 100 * share) : fmt::format("{:.2g}", 100 * share);
}

}  // namespace

Interval Rate::interval() const {
  return {count == 0 ? 0 : share_with(kTail, count, of),
          count == of ? 1 : share_with(1 - kTail, count + 1, of)};
}

std::string percent(double share) { return percent_digits(share) + " %"; }

std::string describe(const Interval& interval) {
  return fmt::format("{} to {}", percent_digits(interval.low), percent(interval.high));
}

std::string describe(const Rate& rate) {
  const std::optional share = rate.share();
  return share ? fmt::format("{} of {}, {} ({})", rate.count, rate.of, percent(*share),
                             describe(rate.interval()))
               : "not measured, for want of such parts";
}

Interval share_above(std::size_t rank, std::size_t count) {
  return {share_with(kTail, rank, count), share_with(1 - kTail, rank, count)};
}

std::size_t rank_for(double rate, std::size_t count) {
  return std::min(static_cast<std::size_t>(rate * static_cast<double>(count + 1) + kSlack), count);
}

std::size_t parts_needed_for(double rate) {
  return static_cast<std::size_t>(std::ceil(1 / rate - 1 - kSlack));
}

std::optional<double> PartScores::auroc() const {
  if (good.empty() || bad.empty()) {
    return std::nullopt;
  }
  std::vector<double> sorted = good;
  std::ranges::sort(sorted);
  double wins = 0;
  for (const double score : bad) {
    const auto ties = std::ranges::equal_range(sorted, score);
    wins += static_cast<double>(ties.begin() - sorted.begin()) + 0.5 * std::ssize(ties);
  }
  return wins / static_cast<double>(good.size() * bad.size());
}

Tradeoff PartScores::at(double threshold) const {
  const auto rejected = [=](const std::vector<double>& scores) -> std::size_t {
    return std::ranges::count_if(scores, [=](double score) { return score > threshold; });
  };
  return {threshold, {rejected(good), good.size()}, {bad.size() - rejected(bad), bad.size()}};
}

double PartScores::threshold_for(double false_reject) const {
  std::vector<double> sorted = good;
  std::ranges::sort(sorted, std::greater());
  return sorted[std::max<std::size_t>(rank_for(false_reject, good.size()), 1) - 1];
}

std::optional<double> auroc_of(std::span<const double> good, std::span<const double> bad) {
  double below = 0;
  double wins = 0;
  for (std::size_t bin = 0; bin < good.size(); ++bin) {
    wins += bad[bin] * (below + good[bin] / 2);
    below += good[bin];
  }
  const double pairs = below * std::reduce(bad.begin(), bad.end());
  return pairs > 0 ? std::optional(wins / pairs) : std::nullopt;
}

}  // namespace foveal
