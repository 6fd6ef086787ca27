#include "tasks/task.h"

#include <algorithm>
#include <array>

namespace foveal {

// The build defines FOVEAL_TASKS as TASK(folder) for each folder with a task.cc.
#define TASK(folder)        \
  namespace tasks::folder { \
  Task task();              \
  }
FOVEAL_TASKS
#undef TASK

std::span<const Task> all_tasks() {
#define TASK(folder) tasks::folder::task(),
  static const std::array all{FOVEAL_TASKS};
#undef TASK
  return all;
}

const Task* find_task(std::string_view name) {
  const auto found = std::ranges::find(all_tasks(), name, &Task::name);
  return found == all_tasks().end() ? nullptr : &*found;
}

}  // namespace foveal
