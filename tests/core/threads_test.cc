#include "core/threads.h"

#include <sched.h>

#include <thread>

#include "core/cgroup.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(ThreadBudget, TakesTheTightestQuotaOfTheGroupAndItsParents) {
  test::TempFolder root;
  root.write("proc/self/cgroup", "0::/line/camera\n");
  root.write("sys/fs/cgroup/line/camera/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/line/cpu.max", "200000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 2);
}

TEST(ThreadBudget, ReadsVersion1InsideAContainer) {
  test::TempFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 1);
}

TEST(ThreadBudget, FollowsTheAffinityMask) {
  std::thread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(thread_budget(), 1);
  }).join();
}

}  // namespace
}  // namespace foveal
