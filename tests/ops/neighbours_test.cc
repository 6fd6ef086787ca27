// The search and its helpers, on every SIMD target, against plain loops.

#include <cmath>
#include <random>
#include <set>

#include "foveal/simd.h"
#include "ops/neighbours/index.h"
#include "support/support.h"

namespace foveal::ops {
namespace {

std::vector<float> normal_values(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

double plain_distance(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += std::pow(double{a[i]} - b[i], 2);
  }
  return sum;
}

class Neighbours : public testing::TestWithParam<std::string_view> {
 protected:
  void SetUp() override { set_simd_target(GetParam()); }
  void TearDown() override { set_simd_target(simd_targets().front()); }
};

TEST_P(Neighbours, FindsTheNearestWithinItsPrecision) {
  for (const auto& [dimensions, count] : {std::pair(16, 1), {48, 33}, {128, 150}, {2048, 5}}) {
    const std::vector stored = normal_values(std::size_t{1} * count * dimensions, 1);
    const std::vector asked = normal_values(std::size_t{37} * dimensions, 2);
    const Points points{stored, dimensions};
    const Points queries{asked, dimensions};
    std::vector<int> nearest(queries.size());
    NeighbourIndex(points).find_nearest(queries, nearest);
    for (std::size_t query = 0; query < queries.size(); ++query) {
      double least = INFINITY;
      for (std::size_t i = 0; i < points.size(); ++i) {
        least = std::min(least, plain_distance(queries[query], points[i]));
      }
      ASSERT_LT(nearest[query], count);
      EXPECT_NEAR(squared_distance(queries[query], points[nearest[query]]), least, 0.01 * least);
    }
  }
}

TEST_P(Neighbours, PointsThatFillSixteenBitsFindThemselves) {
  for (const int dimensions : {16, 256, 2048}) {
    // Equal coordinates all round the same way, and a lone one is the largest code.
    std::vector<float> values;
    for (const float value : {0.F, 1.F, -1.F, 3.F}) {
      values.insert(values.end(), dimensions, value);
    }
    for (const float value : {100.F, -100.F}) {
      values.insert(values.end(), 2, value);
      values.insert(values.end(), dimensions - 2, 0);
    }
    const Points points{values, dimensions};
    std::vector<int> nearest(points.size());
    NeighbourIndex(points).find_nearest(points, nearest);
    EXPECT_THAT(nearest, testing::ElementsAre(0, 1, 2, 3, 4, 5));
  }
}

TEST_P(Neighbours, ACoverGivesEachClusterAPickHoweverSmallItIs) {
  constexpr int kDimensions = 32;
  const auto cluster_of = [](std::size_t point) { return point == 77 ? 3 : point % 3; };
  std::vector values = normal_values(std::size_t{100} * kDimensions, 3);
  for (std::size_t point = 0; point < 100; ++point) {
    values[point * kDimensions + cluster_of(point)] += 60;
  }
  const Points points{values, kDimensions};
  const std::vector owners = NeighbourIndex(points).cover(points, 4);
  EXPECT_EQ(std::set(owners.begin(), owners.end()).size(), 4U);
  for (std::size_t point = 0; point < 100; ++point) {
    EXPECT_EQ(owners[point], owners[point == 77 ? 77 : point % 3]);
  }
  const std::vector each = NeighbourIndex(points).cover(points, 500);
  EXPECT_EQ(std::set(each.begin(), each.end()).size(), 100U);
}

TEST_P(Neighbours, ProjectsAndCentres) {
  constexpr std::size_t kSide = 48;
  std::vector matrix = normal_values(kSide * kSide, 4);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    matrix[i] = i % kSide < i / kSide ? 0 : matrix[i];
  }
  const std::vector values = normal_values(55 * kSide, 5);
  std::vector<float> out(values.size());
  project({values, kSide}, matrix, out);
  for (std::size_t i = 0; i < out.size(); ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < kSide; ++k) {
      sum += values[i / kSide * kSide + k] * matrix[k * kSide + i % kSide];
    }
    ASSERT_NEAR(out[i], sum, 1e-4);
  }
  for (const float value : {0.F, 7.F}) {
    std::vector point(16, value);
    centre_direction(point, std::vector(16, 1.F));
    EXPECT_THAT(point, testing::Each(testing::FloatEq(value == 0 ? -1 : -0.75F)));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Neighbours, testing::ValuesIn(simd_targets()));

}  // namespace
}  // namespace foveal::ops
