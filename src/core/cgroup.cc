#include "core/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "core/memory.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// No limit is "max" in version 2's file and -1 in version 1's.
std::int64_t cpu_quota_of(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream version2(group / "cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : 0;
}

/// Above memory.high a process lives on, but crawls.
std::int64_t memory_limit_of(const fs::path& group) {
  std::int64_t least = 0;
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (std::int64_t bytes = 0; std::ifstream(group / file) >> bytes) {
      least = least > 0 ? std::min(least, bytes) : bytes;
    }
  }
  return least;
}

/// `limit_of` gives 0 for a group that has none.
std::optional<std::int64_t> tightest_limit(const fs::path& root, const std::string& controller,
                                           std::int64_t (*limit_of)(const fs::path&)) {
  std::optional<std::int64_t> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    // A container sees its own group at the mount point, whatever its path is on the host.
    const fs::path mount = root / "sys/fs/cgroup" / controllers;
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const std::int64_t limit = limit_of(mount / group); limit > 0) {
        tightest = std::min(limit, tightest.value_or(limit));
      }
      if (group.empty()) {
        break;
      }
    }
  }
  return tightest;
}

}  // namespace

std::optional<std::int64_t> cgroup_cpu_quota(const fs::path& root) {
  return tightest_limit(root, "cpu", cpu_quota_of);
}

std::optional<std::int64_t> cgroup_memory_limit(const fs::path& root) {
  return tightest_limit(root, "memory", memory_limit_of);
}

}  // namespace foveal
