#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/stopwatch.h"
#include "foveal/engine.h"
#include "line/judge.h"

namespace foveal {

/// From a request's arrival to when its answer is due.
struct Deadline {
  /// For a request that has arrived by `now`. Throws for a negative one.
  static Deadline of(const RequestOptions& request, const QueueOptions& queue,
                     Clock::time_point now);

  [[nodiscard]] bool is_set() const { return due != Clock::time_point::max(); }
  /// `where` is such as "in the queue".
  [[nodiscard]] Error missed(std::string_view where) const;

  Clock::time_point start;
  Clock::time_point due = Clock::time_point::max();
};

/// How a job has ended.
struct Completion {
  Outcome outcome;
  /// Set if a worker has read it, and has the outcome.
  std::optional<Frame> frame;
  /// Set with a result, by a replica whose recipe has verdicts.
  std::shared_ptr<const Judge> judge;
};

/// A request as the scheduler runs it. The first three members are as in a Request.
struct Job {
  std::function<Frame(const ReadPlan&)> read;
  std::vector<NamedTensor> tensors;
  RequestOptions options;
  /// Called exactly once, as an Engine::Callback is.
  std::function<void(Completion)> done;
};

/// A job that was accepted.
struct Ticket {
  Job job;
  Clock::time_point submitted;
  Deadline deadline;
  /// Whoever sets it, under the scheduler's lock, completes the job.
  bool is_claimed = false;
  /// How many replicas have failed under it.
  std::size_t failovers = 0;
  /// Once read, it goes with the job to another replica.
  std::optional<Frame> frame;

  [[nodiscard]] bool runs_alone() const { return job.options.urgent || !job.tensors.empty(); }
};

using Tickets = std::vector<std::shared_ptr<Ticket>>;

}  // namespace foveal
