#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/forecast.h"
#include "engine/job.h"

namespace foveal::engine {

/// The tickets that wait, and the policy for them: backpressure, batches and deadlines. It has no
/// thread, lock or clock of its own, and is told the time.
class RequestQueue {
 public:
  /// What is to happen now.
  struct Plan {
    struct Start {
      std::size_t lane;
      Tickets batch;
    };

    std::vector<Start> starts;
    /// Too little of their deadlines is left.
    Tickets expired;
    /// When to plan again, though nothing else has happened.
    Clock::time_point next = Clock::time_point::max();
  };

  explicit RequestQueue(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::size_t size() const { return tickets_.size(); }
  /// Urgent tickets have a bound of their own, so that bulk work cannot keep them out.
  [[nodiscard]] bool has_room(bool urgent) const;
  /// Throws `busy` for a ticket that would wait for these lanes, and then miss its deadline.
  void require_time_for(const Ticket& ticket, std::span<Lane> lanes) const;

  /// Behind the others of its urgency, or with `first`, before them.
  void push(std::shared_ptr<Ticket> ticket, bool first = false);
  /// The oldest of this urgency that may be dropped, or null.
  std::shared_ptr<Ticket> take_oldest(bool urgent);
  Tickets take_overdue(Clock::time_point now);
  Tickets take_all();
  [[nodiscard]] Clock::time_point next_deadline() const;

  /// A ticket that was submitted by then waits for no batch.
  void flush(Clock::time_point now) { flushed_at_ = now; }
  /// Takes the tickets that start or expire now. There must be a lane. While it `is_draining`, none
  /// waits for a batch.
  Plan plan(std::span<Lane> lanes, Clock::time_point now, bool is_draining);

 private:
  [[nodiscard]] std::size_t count_urgent() const;
  [[nodiscard]] std::size_t batchable_from(std::size_t first, std::size_t most) const;
  [[nodiscard]] Clock::time_point batch_due(std::size_t first, const Lane& lane) const;
  Tickets drop_expired(std::span<const Lane> lanes, Clock::time_point now);

  std::size_t capacity_;
  /// The urgent ones come first.
  std::deque<std::shared_ptr<Ticket>> tickets_;
  Clock::time_point flushed_at_;
};

}  // namespace foveal::engine
