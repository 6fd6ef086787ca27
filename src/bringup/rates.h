#pragma once

// What a line is bought for: how many bad parts escape, and how many good ones are rejected.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace foveal {

/// Holds the true share 19 times in 20.
struct Interval {
  double low = 0;
  double high = 1;
};

/// So many parts of a sample.
struct Rate {
  std::size_t count = 0;
  std::size_t of = 0;

  [[nodiscard]] std::optional<double> share() const {
    return of > 0 ? std::optional(static_cast<double>(count) / static_cast<double>(of))
                  : std::nullopt;
  }
  /// Clopper and Pearson's.
  [[nodiscard]] Interval interval() const;
};

/// Such as "2.5 %".
std::string percent(double share);
std::string describe(const Interval& interval);
/// Such as "1 of 40, 2.5 % (0.063 to 13 %)".
std::string describe(const Rate& rate);

/// The share of new parts that score above the `rank`th highest of so many, from 1. It holds
/// however the scores are distributed.
Interval share_above(std::size_t rank, std::size_t count);
/// The rank whose share is nearest to `rate` from below, or 0 if the parts are too few.
std::size_t rank_for(double rate, std::size_t count);
/// The fewest parts that give a rank.
std::size_t parts_needed_for(double rate);

/// What a threshold does to a sample. A part above it is rejected.
struct Tradeoff {
  double threshold = 0;
  Rate false_rejects;
  Rate escapes;
};

/// The higher, the worse a part looks.
struct PartScores {
  std::vector<double> good;
  std::vector<double> bad;

  /// The chance that a bad part scores more than a good one. A tie counts half.
  [[nodiscard]] std::optional<double> auroc() const;
  [[nodiscard]] Tradeoff at(double threshold) const;
  /// The good score of that rank, or else the highest. There must be one.
  [[nodiscard]] double threshold_for(double false_reject) const;
};

/// The AUROC of two histograms, whose bins have rising scores.
std::optional<double> auroc_of(std::span<const double> good, std::span<const double> bad);

}  // namespace foveal
