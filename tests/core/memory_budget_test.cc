#include "core/memory_budget.h"

#include "core/cgroup.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(MemoryLimit, IsTheTightestOfTheGroupAndItsParents) {
  test::TempFolder root;
  root.write("proc/self/cgroup", "0::/line/camera\n");
  root.write("sys/fs/cgroup/line/camera/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/line/memory.max", "8000000000\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), 8'000'000'000);
  root.write("sys/fs/cgroup/line/camera/memory.high", "1500000000\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), 1'500'000'000);
}

TEST(MemoryLimit, ReadsVersion1InsideAContainer) {
  test::TempFolder root;
  root.write("proc/self/cgroup", "4:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1500000000\n");
  EXPECT_EQ(cgroup_memory_limit(root.path()), 1'500'000'000);
}

TEST(MemoryBudget, ALeaseKeepsToItsShareUnlessItIsAlone) {
  const auto budget = std::make_shared<MemoryBudget>(100, "--most");
  MemoryLease first(budget);
  MemoryLease second(budget);
  first.resize(90, 0.5);
  EXPECT_FAILS(first.resize(101), busy, "--most");
  EXPECT_FAILS(second.resize(5, 0.5), busy, "beside 90 bytes");
  second.resize(10);
  first.resize(80, 0.5);
  EXPECT_EQ(budget->used(), 90);
  first = {};
  EXPECT_EQ(budget->used(), 10);
  EXPECT_EQ(budget->peak(), 100);
  EXPECT_EQ(budget->refusals(), 2);
}

TEST(MemoryBudget, AnImageMadeInAScopeHoldsItsBytesUntilItGoes) {
  const auto budget = std::make_shared<MemoryBudget>(1'500'000, "");
  const ImageSpec spec{PixelFormat::gray, 1000, 1000};
  Image image;
  {
    const BudgetScope scope(budget);
    image = Image(spec);
    EXPECT_FAILS(Image{spec}, busy, "1.0 MB");
  }
  const Image outside(spec);
  EXPECT_EQ(budget->used(), 1'000'000);
  image = {};
  EXPECT_EQ(budget->used(), 0);
}

}  // namespace
}  // namespace foveal
