#pragma once

#include <algorithm>

namespace foveal {

/// How many threads may compute at once in this process: the CPUs of its affinity mask, capped by
/// its cgroup's quota.
int thread_budget();

/// `requested`, or the whole budget for 0.
int resolve_threads(int requested);

/// The part of those that goes to one of `count` users. Each gets at least one.
inline int share_of_threads(int requested, int count, int index) {
  return std::max((resolve_threads(requested) + count - 1 - index) / count, 1);
}

}  // namespace foveal
