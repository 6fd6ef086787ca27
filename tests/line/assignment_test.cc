#include "line/tracking/assignment.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace foveal::tracking {
namespace {

double greatest_gain(std::span<const Pairing> candidates, unsigned rows = 0, unsigned columns = 0) {
  if (candidates.empty()) {
    return 0;
  }
  const auto [row, column, gain] = candidates.front();
  const double without = greatest_gain(candidates.subspan(1), rows, columns);
  if (((rows >> row | columns >> column) & 1) != 0) {
    return without;
  }
  return std::max(without, gain + greatest_gain(candidates.subspan(1), rows | 1U << row,
                                                columns | 1U << column));
}

TEST(BestPairs, GainAsMuchAsTheBestOfAllChoices) {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 300; ++round) {
    std::vector<Pairing> candidates;
    for (int cell = 0; cell < 36; ++cell) {
      if (random() % 6 <= round % 4U) {
        candidates.push_back(
            {cell / 6, cell % 6, (1 + random() % (round % 2 == 0 ? 3 : 999)) / 7.0});
      }
    }
    double sum = 0;
    std::set<int> taken;
    for (const auto& [row, column, gain] : best_pairs(candidates)) {
      sum += gain;
      EXPECT_TRUE(taken.insert(row).second && taken.insert(6 + column).second);
    }
    EXPECT_NEAR(sum, greatest_gain(candidates), 1e-9);
  }
}

}  // namespace
}  // namespace foveal::tracking
