#pragma once

// One batch on one stream, and whose fault a failure is. Nothing here is shared between threads.

#include <memory>
#include <optional>
#include <vector>

#include "engine/job.h"
#include "pipeline/stream.h"

namespace foveal::engine {

/// A job that was accepted.
struct Ticket {
  Job job;
  Clock::time_point submitted;
  Deadline deadline;
  /// Whoever sets it, under the scheduler's lock, gives the answer.
  bool is_claimed = false;
  /// How many devices have failed under it.
  std::size_t moves = 0;

  /// Once read, it goes with the job to another device.
  std::optional<Frame> frame;
  double read_ms = 0;

  [[nodiscard]] bool runs_alone() const { return job.request.urgent || !job.tensors.empty(); }
};

using Tickets = std::vector<std::shared_ptr<Ticket>>;

struct Attempt {
  /// For each ticket. Those that the device failed under have none.
  std::vector<std::optional<Outcome>> outcomes;
  std::optional<Error> device_fault;
  /// The model ran for every ticket at the first try, so the time taken is typical.
  bool is_clean = true;
};

/// Where the runtime fails and `finds_blame` is set, a probe shows whether the device or the frame
/// is at fault.
Attempt attempt(const Tickets& tickets, Stream& stream, const Settings& settings, bool finds_blame);

}  // namespace foveal::engine
