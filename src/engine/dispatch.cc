// Which worker gets which job, and when.

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "engine/state.h"

namespace foveal::engine {
namespace {

/// A device that has had no work for this long is forgiven its slow runs.
constexpr double kForgivenAfterMs = 2'000;
/// How many deviations a promise allows for: in each batch ahead, and once more at the end.
constexpr double kCautionAhead = 1;
constexpr double kCautionAtEnd = 4;
/// Deviations do not foresee that a whole box slows down for a while, as under a burst of requests.
constexpr double kSlowdown = 1.5;

}  // namespace

const Device* State::leader() const {
  const auto found = std::ranges::find(devices_, true, &Device::works);
  return found == devices_.end() ? nullptr : &*found;
}

std::ranges::subrange<State::Queue::iterator> State::queued(bool urgent) {
  const auto bulk =
      std::ranges::partition_point(queue_, [](const auto& one) { return one->job.request.urgent; });
  return {urgent ? queue_.begin() : bulk, urgent ? bulk : queue_.end()};
}

void State::enqueue(std::shared_ptr<Ticket> ticket, bool first) {
  const auto [begin, end] = queued(ticket->job.request.urgent);
  look_again_by(ticket->deadline.due);
  queue_.insert(first ? begin : end, std::move(ticket));
}

void State::survey_lanes(Clock::time_point now) {
  const Device* first = leader();
  on_duty_.clear();
  lanes_.clear();
  for (Worker& worker : workers_) {
    Device& device = worker.device;
    if (worker.phase != Worker::Phase::serving || (&device != first && !device.settings.share)) {
      continue;
    }
    Lane& lane = lanes_.emplace_back(Lane{&device.costs, device.batch, worker.batch.empty()});
    if (!lane.idle) {
      // A run that is late is taken to need as long again.
      lane.free_in_ms =
          std::abs(device.costs.expect(worker.batch.size()) - ms_between(worker.began, now));
    } else if (ms_between(device.last_used, now) > kForgivenAfterMs) {
      device.costs.forgive();
    }
    on_duty_.push_back(&worker);
  }
}

std::size_t State::batchable_from(std::size_t first) const {
  const std::size_t most = std::ranges::max(lanes_, {}, &Lane::batch).batch;
  std::size_t count = 0;
  while (count < most && first + count < queue_.size() && !queue_[first + count]->runs_alone()) {
    ++count;
  }
  return std::max<std::size_t>(count, 1);
}

/// When the jobs from `first` to the end must start, though their batch is not full.
Clock::time_point State::batch_due(std::size_t first, const Device& device) const {
  Clock::time_point due = after(queue_[first]->submitted, device.settings.batch_delay_ms);
  const double needed_ms = device.costs.expect(device.batch, kCautionAtEnd);
  for (std::size_t i = first; i < queue_.size(); ++i) {
    if (const Ticket& ticket = *queue_[i]; ticket.deadline.is_set()) {
      // It never spends more than half of its time on waiting.
      const double half_ms = ms_between(ticket.submitted, ticket.deadline.due) / 2;
      due = std::min(due, after(ticket.deadline.due, -std::max(needed_ms, half_ms)));
    }
  }
  return due;
}

/// A job that starts too late only makes the next one late too. The last always gets its chance,
/// which also corrects a forecast that is too gloomy.
void State::drop_hopeless(Clock::time_point now) {
  const auto single_ms = [](const Lane& lane) { return lane.costs->expect(1); };
  const Clock::time_point soonest = after(now, single_ms(std::ranges::min(lanes_, {}, single_ms)));
  while (!queue_.empty() && queue_.front()->deadline.due < (queue_.size() > 1 ? soonest : now)) {
    turn_away(queue_.front(),
              {ErrorCode::timeout, "too little of the deadline was left to run it"});
    queue_.pop_front();
  }
}

void State::dispatch() {
  if (queue_.empty()) {
    return;
  }
  const Clock::time_point now = Clock::now();
  survey_lanes(now);
  if (lanes_.empty()) {
    const Error error(ErrorCode::device_missing,
                      "no device is in service: " + devices_.back().status.fault);
    for (const auto& ticket : std::exchange(queue_, {})) {
      turn_away(ticket, error);
    }
    return;
  }
  std::size_t idle = std::ranges::count(lanes_, true, &Lane::idle);
  if (idle > 0) {
    drop_hopeless(now);
  }
  for (std::size_t first = 0; idle > 0 && first < queue_.size();) {
    const Booking booking = book(lanes_, batchable_from(first));
    if (!booking.starts_now) {
      // A busy device will still be done first, unless it is late.
      look_again_by(after(now, std::max(booking.done_in_ms, 1.0)));
      first += booking.frames;
      continue;
    }
    Worker& worker = *on_duty_[booking.lane];
    const bool may_grow = booking.frames < worker.device.batch && !queue_[first]->runs_alone() &&
                          first + booking.frames == queue_.size() && draining_ == 0 &&
                          queue_[first]->submitted > flushed_at_ &&
                          queue_.size() < description_.settings.engine.queue;
    if (const auto due = may_grow ? batch_due(first, worker.device) : now; due > now) {
      return look_again_by(due);
    }
    const auto begin = queue_.begin() + static_cast<std::ptrdiff_t>(first);
    const auto end = begin + static_cast<std::ptrdiff_t>(booking.frames);
    worker.batch.assign(begin, end);
    queue_.erase(begin, end);
    worker.began = worker.device.last_used = now;
    worker.wake.notify_one();
    changed_.notify_all();
    look_again_by(after(now, worker.device.watch_interval_ms()));
    --idle;
  }
}

/// A job that would wait, and then miss its deadline, is better refused now. Live frames are let
/// in, since it is the older ones that should go.
void State::require_time_for(const Ticket& ticket) {
  if (!ticket.deadline.is_set() || ticket.job.when_full == WhenFull::drop_oldest) {
    return;
  }
  survey_lanes(ticket.submitted);
  if (lanes_.empty()) {
    return;
  }
  const bool urgent = ticket.job.request.urgent;
  const double allowed_ms = ms_between(ticket.submitted, ticket.deadline.due);
  std::size_t left = 1 + (urgent ? queued(true).size() : queue_.size());
  Booking last;
  for (; left > 0; left -= last.frames) {
    last = book(lanes_, urgent ? 1 : left, kCautionAhead);
  }
  const Costs& costs = *lanes_[last.lane].costs;
  const double wait_ms = last.done_in_ms - costs.expect(last.frames, kCautionAhead);
  const double needed_ms = kSlowdown * wait_ms + costs.expect(last.frames, kCautionAtEnd);
  const bool is_known = costs.expect(1) > 0;
  if (is_known && !last.starts_now && needed_ms > allowed_ms) {
    fail(ErrorCode::busy, "the answer could take {:.0f} ms, and the deadline is in {:.0f} ms",
         needed_ms, allowed_ms);
  }
}

}  // namespace foveal::engine
