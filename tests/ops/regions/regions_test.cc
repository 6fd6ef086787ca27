// The loops that make regions, on every SIMD target, against plain ones.

#include <cmath>
#include <numbers>

#include "foveal/simd.h"
#include "ops/cpu/scores.h"
#include "ops/regions/polygon.h"
#include "ops/regions/scan.h"
#include "support/recipes.h"
#include "support/support.h"

namespace foveal::ops {
namespace {

template <class Test>
Region runs_where(int width, const Test& belongs) {
  std::vector<ops::Run> pixels;
  for (int x = 0; x < width; ++x) {
    if (belongs(x)) {
      pixels.push_back({0, x, x + 1});
    }
  }
  return united(pixels);
}

TEST(Regions, EveryTargetFindsTheSameRuns) {
  for (const std::string_view target : simd_targets()) {
    set_simd_target(target);
    for (int width = 1; width < 100; ++width) {
      const Image row = test::Random(width).image({PixelFormat::gray, width, 1});
      std::vector<float> scores(3 * width);
      for (int x = 0; x < width; ++x) {
        row.row(0)[x] = x > width / 2 ? width % 2 : row.row(0)[x] % 2;
        scores[x] = row.row(0)[x];
        scores[width + x] = -1;
        scores[2 * width + x] = x;
      }
      const Region ones = runs_where(width, [&](int x) { return scores[x] > 0; });
      EXPECT_EQ(region_where(row, 1), ones);
      EXPECT_EQ(region_where(row, 0), runs_where(width, [&](int x) { return scores[x] == 0; }));
      Region above;
      add_runs_above(scores.data(), &scores[width], 0.25F, -0.1F, {0, 0, width}, above);
      EXPECT_EQ(above, ones);

      std::vector<float> mixed(width);
      mix_rows(scores.data(), width, std::array{2.F, 3.F, 4.F}, mixed);
      for (int x = 0; x < width; ++x) {
        ASSERT_EQ(mixed[x], 2 * scores[x] - 3 + 4 * x) << target;
      }
    }
  }
  set_simd_target(simd_targets().front());
}

TEST(Scores, EveryTargetSeesEachValue) {
  for (const std::string_view target : simd_targets()) {
    set_simd_target(target);
    for (int place = 0; place < 37; ++place) {
      std::vector<float> values(37, 0.5F);
      std::vector<float> highest(37, 0.75F);
      values[place] = 2;
      values[(place + 1) % 37] = -1;
      EXPECT_EQ(raise_to(values, highest), (std::array{-1.F, 2.F}));
      EXPECT_EQ(highest[place], 2);
      EXPECT_EQ(std::ranges::count(highest, 0.75F), 36);
      EXPECT_FALSE(has_nan(values));
      values[place] = NAN;
      EXPECT_TRUE(has_nan(values)) << target;
    }
  }
  set_simd_target(simd_targets().front());
}

TEST(Polygons, ASquareAndItsTurnedTwinShareAnOctagon) {
  const double reach = std::numbers::sqrt2;
  const Polygon square{{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
  const Polygon turned{{0, reach}, {reach, 0}, {0, -reach}, {-reach, 0}};
  EXPECT_NEAR(convex_iou(square, turned), 1 / reach, 1e-12);
  EXPECT_EQ(convex_iou(square, {{2, 2}, {3, 2}, {3, 3}}), 0);
}

TEST(Polygons, TheLeastRectangleFollowsASlantedBar) {
  const Polygon corners = least_rectangle({{0, 0}, {8, 6}, {5, 10}, {-3, 4}, {2, 5}});
  const Vertex side = corners.front() - corners.back();
  EXPECT_NEAR(area_inside(corners), 50, 1e-9);
  EXPECT_NEAR(std::hypot(side.x, side.y), 10, 1e-9);
}

}  // namespace
}  // namespace foveal::ops
