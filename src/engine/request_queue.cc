#include "engine/request_queue.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/fail.h"

namespace foveal::engine {
namespace {

/// How many deviations a promise allows for: in each batch ahead, and once more at the end.
constexpr double kCautionAhead = 1;
constexpr double kCautionAtEnd = 4;
/// Deviations do not foresee that a whole box slows down for a while, as under a burst of requests.
constexpr double kSlowdown = 1.5;

}  // namespace

std::size_t RequestQueue::count_urgent() const {
  const auto is_urgent = [](const auto& ticket) { return ticket->job.options.urgent; };
  return std::ranges::partition_point(tickets_, is_urgent) - tickets_.begin();
}

bool RequestQueue::has_room(bool urgent) const {
  return (urgent ? count_urgent() : size() - count_urgent()) < capacity_;
}

/// Live frames are let in, since it is the older ones that should go.
void RequestQueue::require_time_for(const Ticket& ticket, std::span<Lane> lanes) const {
  if (!ticket.deadline.is_set() || ticket.job.options.when_full == WhenFull::drop_oldest ||
      lanes.empty()) {
    return;
  }
  const bool urgent = ticket.job.options.urgent;
  const double allowed_ms = ms_between(ticket.submitted, ticket.deadline.due);
  std::size_t left = 1 + (urgent ? count_urgent() : size());
  Booking last;
  for (; left > 0; left -= last.frames) {
    last = book(lanes, urgent ? 1 : left, kCautionAhead);
  }
  const Costs& costs = *lanes[last.lane].costs;
  const double wait_ms = last.done_in_ms - costs.expect(last.frames, kCautionAhead);
  const double needed_ms = kSlowdown * wait_ms + costs.expect(last.frames, kCautionAtEnd);
  const bool is_known = costs.expect(1) > 0;
  if (is_known && !last.starts_now && needed_ms > allowed_ms) {
    fail(ErrorCode::busy, "the answer could take {:.0f} ms, and the deadline is in {:.0f} ms",
         needed_ms, allowed_ms);
  }
}

void RequestQueue::push(std::shared_ptr<Ticket> ticket, bool first) {
  const auto bulk = tickets_.begin() + static_cast<std::ptrdiff_t>(count_urgent());
  if (ticket->job.options.urgent) {
    tickets_.insert(first ? tickets_.begin() : bulk, std::move(ticket));
  } else {
    tickets_.insert(first ? bulk : tickets_.end(), std::move(ticket));
  }
}

std::shared_ptr<Ticket> RequestQueue::take_oldest(bool urgent) {
  const auto oldest = std::ranges::find_if(tickets_, [&](const auto& ticket) {
    return ticket->job.options.urgent == urgent &&
           ticket->job.options.when_full == WhenFull::drop_oldest;
  });
  if (oldest == tickets_.end()) {
    return nullptr;
  }
  std::shared_ptr taken = *oldest;
  tickets_.erase(oldest);
  return taken;
}

Tickets RequestQueue::take_overdue(Clock::time_point now) {
  const auto is_overdue = [&](const auto& ticket) { return ticket->deadline.due <= now; };
  Tickets overdue;
  std::ranges::copy_if(tickets_, std::back_inserter(overdue), is_overdue);
  std::erase_if(tickets_, is_overdue);
  return overdue;
}

Tickets RequestQueue::take_all() {
  const std::deque all = std::exchange(tickets_, {});
  return {all.begin(), all.end()};
}

Clock::time_point RequestQueue::next_deadline() const {
  Clock::time_point next = Clock::time_point::max();
  for (const auto& ticket : tickets_) {
    next = std::min(next, ticket->deadline.due);
  }
  return next;
}

std::size_t RequestQueue::batchable_from(std::size_t first, std::size_t most) const {
  std::size_t count = 0;
  while (count < most && first + count < tickets_.size() &&
         !tickets_[first + count]->runs_alone()) {
    ++count;
  }
  return std::max<std::size_t>(count, 1);
}

/// When the jobs from `first` to the end must start, though their batch is not full.
Clock::time_point RequestQueue::batch_due(std::size_t first, const Lane& lane) const {
  Clock::time_point due = after(tickets_[first]->submitted, lane.batch_delay_ms);
  const double needed_ms = lane.costs->expect(lane.batch, kCautionAtEnd);
  for (std::size_t i = first; i < tickets_.size(); ++i) {
    if (const Ticket& ticket = *tickets_[i]; ticket.deadline.is_set()) {
      // It never spends more than half of its time on waiting.
      const double half_ms = ms_between(ticket.submitted, ticket.deadline.due) / 2;
      due = std::min(due, after(ticket.deadline.due, -std::max(needed_ms, half_ms)));
    }
  }
  return due;
}

/// A job that starts too late only makes the next one late too. The last always gets its chance,
/// which also corrects a forecast that is too high.
Tickets RequestQueue::drop_expired(std::span<const Lane> lanes, Clock::time_point now) {
  const auto single_ms = [](const Lane& lane) { return lane.costs->expect(1); };
  const Clock::time_point soonest = after(now, single_ms(std::ranges::min(lanes, {}, single_ms)));
  Tickets expired;
  while (!tickets_.empty() && tickets_.front()->deadline.due < (size() > 1 ? soonest : now)) {
    expired.push_back(std::move(tickets_.front()));
    tickets_.pop_front();
  }
  return expired;
}

RequestQueue::Plan RequestQueue::plan(std::span<Lane> lanes, Clock::time_point now,
                                      bool is_draining) {
  const std::size_t idle = std::ranges::count(lanes, true, &Lane::idle);
  const std::size_t largest_batch = std::ranges::max(lanes, {}, &Lane::batch).batch;
  Plan plan{.expired = idle > 0 ? drop_expired(lanes, now) : Tickets()};
  for (std::size_t first = 0; plan.starts.size() < idle && first < size();) {
    const Booking booking = book(lanes, batchable_from(first, largest_batch));
    if (!booking.starts_now) {
      // A busy replica will still be done first, unless it is late.
      plan.next = std::min(plan.next, after(now, std::max(booking.done_in_ms, 1.0)));
      first += booking.frames;
      continue;
    }
    const Lane& lane = lanes[booking.lane];
    const bool may_grow = booking.frames < lane.batch && !tickets_[first]->runs_alone() &&
                          first + booking.frames == size() && !is_draining &&
                          tickets_[first]->submitted > flushed_at_ && size() < capacity_;
    if (const auto due = may_grow ? batch_due(first, lane) : now; due > now) {
      plan.next = std::min(plan.next, due);
      break;
    }
    const auto begin = tickets_.begin() + static_cast<std::ptrdiff_t>(first);
    const auto end = begin + static_cast<std::ptrdiff_t>(booking.frames);
    plan.starts.push_back({booking.lane, {begin, end}});
    tickets_.erase(begin, end);
  }
  return plan;
}

}  // namespace foveal::engine
