#pragma once

// One batch on one executor, and whose fault a failure is. Nothing here is shared between threads.

#include <optional>
#include <vector>

#include "engine/job.h"
#include "pipeline/executors/executor.h"

namespace foveal::engine {

struct Attempt {
  /// For each ticket. Those that the device failed under have none.
  std::vector<std::optional<Outcome>> outcomes;
  std::optional<Error> device_fault;
  /// The model ran for every ticket at the first try, so the time taken is typical.
  bool is_clean = true;
};

/// Where the runtime fails and `finds_blame` is set, a probe shows whether the device or the frame
/// is at fault.
Attempt attempt(const Tickets& tickets, Executor& executor, const ReadPlan& reading,
                std::vector<Span>* spans, bool finds_blame);

}  // namespace foveal::engine
