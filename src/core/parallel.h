#pragma once

namespace foveal {

namespace detail {
void parallel_for(int count, void (*call)(const void*, int), const void* task);
}

/// Calls `task(i)` for each i below `count`, on up to `count` threads of which the caller's is one,
/// and returns when all are done. `task` must not throw. The process has one pool of helpers,
/// which sleep when idle; while it is busy, another caller does all of its tasks itself.
template <class Task>
void parallel_for(int count, const Task& task) {
  if (count == 1) {
    task(0);
    return;
  }
  detail::parallel_for(
      count, [](const void* erased, int i) { (*static_cast<const Task*>(erased))(i); }, &task);
}

}  // namespace foveal
