#include "core/threads.h"

#include <algorithm>
#include <cstdint>

#include "core/cgroup.h"
#include "core/cpus.h"
#include "core/fail.h"

namespace foveal {

int thread_budget() {
  const std::int64_t cpus = std::ssize(compute_cpus());
  return static_cast<int>(std::min(cpus, cgroup_cpu_quota("/").value_or(cpus)));
}

int resolve_threads(int requested) {
  require(requested >= 0 && requested <= 1024, "threads must be from 0 to 1024, not {}", requested);
  return requested > 0 ? requested : thread_budget();
}

}  // namespace foveal
