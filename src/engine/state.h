#pragma once

// What a Scheduler's threads share. A worker that has hung keeps it alive.

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <ranges>

#include "engine/attempt.h"
#include "engine/device.h"
#include "engine/rejects.h"
#include "engine/scheduler.h"
#include "engine/wait.h"

namespace foveal::engine {

/// A thread with a stream of its own.
struct Worker {
  enum class Phase {
    serving,
    /// Its device went out of service, or the scheduler stops. It ends after its present batch.
    retired,
    /// Its call has hung, and its jobs were answered. It ends if ever the call returns.
    hung,
    ended,
  };

  Worker(Device& its_device, std::shared_ptr<const LoadedRecipe> its_recipe,
         std::unique_ptr<Stream> its_stream)
      : device(its_device), recipe(std::move(its_recipe)), stream(std::move(its_stream)) {}

  Device& device;
  std::shared_ptr<const LoadedRecipe> recipe;
  /// Null while it is being closed, which on a dead device may hang too.
  std::unique_ptr<Stream> stream;

  Phase phase = Phase::serving;
  /// Empty while it is idle.
  Tickets batch;
  Clock::time_point began;
  std::condition_variable wake;
  std::thread thread;

  /// The watchdog's notes: the stream's `calls`, and how long it has seen them unchanged.
  std::uint64_t calls = 0;
  double unchanged_ms = 0;
};

/// One lock guards it all. It is never held during a call of a runtime or of a user's function.
class State : public std::enable_shared_from_this<State> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  explicit State(Duty duty) : duty_(duty) {}

 private:
  friend class foveal::Scheduler;

  using Queue = std::deque<std::shared_ptr<Ticket>>;

  /// An outcome for a claimed ticket that no worker will give.
  struct Answer {
    std::shared_ptr<Ticket> ticket;
    Error error;
  };

  // scheduler.cc: starting, stopping and accepting.
  void start(const std::vector<Choice>& choices);
  void stop();
  void drain();
  void accept(Job job);
  void make_room(const Ticket& ticket, Lock& lock);
  /// Claims a ticket for an error, which the next `send_answers` gives.
  void turn_away(const std::shared_ptr<Ticket>& ticket, const Error& error);
  void send_answers(Lock& lock);
  void deliver(std::function<void(Outcome)> callback, Outcome outcome) const;
  void count_answered(std::size_t count);
  void warn_later(std::string message);
  [[nodiscard]] Health device_health() const;

  // dispatch.cc: which worker gets which job, and when.
  /// The urgent part of the queue, or the rest.
  std::ranges::subrange<Queue::iterator> queued(bool urgent);
  void enqueue(std::shared_ptr<Ticket> ticket, bool first);
  void dispatch();
  void survey_lanes(Clock::time_point now);
  void drop_hopeless(Clock::time_point now);
  [[nodiscard]] std::size_t batchable_from(std::size_t first) const;
  [[nodiscard]] Clock::time_point batch_due(std::size_t first, const Device& device) const;
  void require_time_for(const Ticket& ticket);
  /// The first device that works, or null.
  [[nodiscard]] const Device* leader() const;

  // worker.cc
  void employ(Device& device, Warmed warmed);
  void work(Worker& worker);
  void settle(Worker& worker, Attempt done, Lock& lock);
  /// Returns false if the answer waits for its frame to be saved, and will count itself.
  bool answer(Ticket& ticket, Outcome outcome, Clock::time_point began);
  void take_out_of_service(Device& device, const Error& why);

  // watchdog.cc: deadlines, hangs, and devices that may work again.
  void watch();
  void look_again_by(Clock::time_point time);
  void expire(Clock::time_point now);
  void watch_for_hang(Worker& worker, double elapsed_ms);
  [[nodiscard]] std::ptrdiff_t count_workers(const Device& device, Worker::Phase phase) const;
  /// For a device that is out of service.
  [[nodiscard]] bool needs_restart(const Device& device) const;
  void consider_retry(Device& device, Clock::time_point now);
  void retry(Device& device);

  const Duty duty_;
  Description description_;
  /// Set for Duty::measure alone.
  std::shared_ptr<const LoadedRecipe> measured_;
  /// Null if none are saved.
  std::unique_ptr<Rejects> rejects_;

  mutable std::mutex mutex_;
  std::deque<Device> devices_;
  std::list<Worker> workers_;
  /// The urgent ones come first.
  Queue queue_;
  std::vector<Answer> answers_;
  std::vector<std::string> warnings_;
  std::size_t unanswered_ = 0;
  int draining_ = 0;
  /// A job that was submitted by then waits for no batch.
  Clock::time_point flushed_at_;
  bool stopping_ = false;
  /// The queue has more room, all is answered, or a thread has ended.
  std::condition_variable changed_;

  /// The workers that take work now, and the lane of each.
  std::vector<Worker*> on_duty_;
  std::vector<Lane> lanes_;

  std::thread watchdog_;
  std::condition_variable alarm_;
  Clock::time_point next_look_ = Clock::time_point::max();
};

}  // namespace foveal::engine
