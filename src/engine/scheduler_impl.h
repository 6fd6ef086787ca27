#pragma once

// What a Scheduler's threads share. A worker that has hung keeps it alive.

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/wait.h"
#include "engine/attempt.h"
#include "engine/replica.h"
#include "engine/request_queue.h"
#include "engine/scheduler.h"

namespace foveal::engine {

/// A thread with an executor of its own.
struct Worker {
  enum class Phase {
    serving,
    /// Its device went out of service, or the scheduler stops. It ends after its present batch.
    retired,
    /// Its call has hung, and its jobs were answered. It ends if ever the call returns.
    hung,
    ended,
  };

  Worker(Replica& its_replica, std::shared_ptr<const LoadedRecipe> its_recipe,
         std::unique_ptr<Executor> its_executor)
      : replica(its_replica), recipe(std::move(its_recipe)), executor(std::move(its_executor)) {}

  Replica& replica;
  std::shared_ptr<const LoadedRecipe> recipe;
  /// Null while it is being closed, which on a dead device may hang too.
  std::unique_ptr<Executor> executor;

  /// Where it notes its stages, if anywhere.
  std::vector<Span>* spans = nullptr;
  Phase phase = Phase::serving;
  /// Empty while it is idle.
  Tickets batch;
  Clock::time_point began;
  std::condition_variable wake;
  std::thread thread;

  /// The watchdog's notes: the executor's heartbeat, and how long it has seen that unchanged.
  std::uint64_t heartbeat = 0;
  double unchanged_ms = 0;
};

/// One lock guards it all. It is never held during a call of a runtime or of a user's function.
class SchedulerImpl : public std::enable_shared_from_this<SchedulerImpl> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  SchedulerImpl(EngineMode mode, const QueueOptions& options)
      : mode_(mode), options_(options), queue_(options.capacity) {}

 private:
  friend class foveal::Scheduler;

  /// The error of a claimed ticket that no worker will complete.
  struct Failure {
    std::shared_ptr<Ticket> ticket;
    Error error;
  };

  // scheduler.cc: starting, stopping and accepting.
  void start(const std::vector<ReplicaSpec>& specs);
  void stop();
  void drain();
  void accept(Job job);
  void make_room(const Ticket& ticket, Lock& lock);
  /// Claims a ticket for an error, which the next `send_failures` gives.
  void fail_request(const std::shared_ptr<Ticket>& ticket, const Error& error);
  void send_failures(Lock& lock);
  void count_answered(std::size_t count);
  void warn_later(std::string message);
  [[nodiscard]] Health device_health() const;

  // dispatch.cc: which worker gets which job, and when.
  void enqueue(std::shared_ptr<Ticket> ticket, bool first);
  void dispatch();
  void update_lanes(Clock::time_point now);
  /// The first device that works, or null.
  [[nodiscard]] const Replica* primary() const;

  // worker.cc
  void start_workers(Replica& replica, WarmReplica warmed);
  void work(Worker& worker);
  void finish_batch(Worker& worker, Attempt done, Lock& lock);
  void complete(Ticket& ticket, Outcome outcome, const Worker& worker) const;
  void take_out_of_service(Replica& replica, const Error& why);

  // watchdog.cc: deadlines, hangs, and devices that may work again.
  void watch();
  void wake_watchdog_by(Clock::time_point time);
  void expire(Clock::time_point now);
  void watch_for_hang(Worker& worker, double elapsed_ms);
  [[nodiscard]] std::ptrdiff_t count_workers(const Replica& replica, Worker::Phase phase) const;
  /// For a device that is out of service.
  [[nodiscard]] bool needs_restart(const Replica& replica) const;
  void consider_retry(Replica& replica, Clock::time_point now);
  void retry(Replica& replica);

  const EngineMode mode_;
  const QueueOptions options_;
  const CallbackGuard callbacks_{};
  Description description_;
  std::shared_ptr<const TrackPlan> tracks_;
  LaterModels later_;
  /// Set for EngineMode::measurement alone.
  std::shared_ptr<const LoadedRecipe> measured_;

  mutable std::mutex mutex_;
  std::deque<Replica> replicas_;
  std::list<Worker> workers_;
  RequestQueue queue_;
  std::vector<Failure> failures_;
  std::vector<std::string> warnings_;
  std::size_t unanswered_ = 0;
  int draining_ = 0;
  bool stopping_ = false;
  /// The queue has more room, all is answered, or a thread has ended.
  std::condition_variable changed_;

  /// The workers that take work now, and the lane of each.
  std::vector<Worker*> active_;
  std::vector<Lane> lanes_;

  std::thread watchdog_;
  std::condition_variable alarm_;
  Clock::time_point next_look_ = Clock::time_point::max();
};

}  // namespace foveal::engine
