// Carries the queue's plans out on the workers.

#include <algorithm>
#include <memory>

#include "engine/scheduler_impl.h"

namespace foveal::engine {
namespace {

/// A replica that has had no work for this long is no longer judged by its slow runs.
constexpr double kEstimateLastsMs = 2'000;

}  // namespace

const Replica* SchedulerImpl::primary() const {
  const auto found = std::ranges::find(replicas_, true, &Replica::works);
  return found == replicas_.end() ? nullptr : &*found;
}

void SchedulerImpl::enqueue(std::shared_ptr<Ticket> ticket, bool first) {
  wake_watchdog_by(ticket->deadline.due);
  queue_.push(std::move(ticket), first);
}

void SchedulerImpl::update_lanes(Clock::time_point now) {
  const Replica* first = primary();
  active_.clear();
  lanes_.clear();
  for (Worker& worker : workers_) {
    Replica& replica = worker.replica;
    if (worker.phase != Worker::Phase::serving || (&replica != first && !replica.settings.share)) {
      continue;
    }
    Lane& lane = lanes_.emplace_back(Lane{&replica.costs, replica.batch, worker.batch.empty(), 0,
                                          replica.settings.batch_delay_ms});
    if (!lane.idle) {
      // A run that is late is taken to need as long again.
      lane.free_in_ms =
          std::abs(replica.costs.expect(worker.batch.size()) - ms_between(worker.began, now));
    } else if (ms_between(replica.last_used, now) > kEstimateLastsMs) {
      replica.costs.reset_estimate();
    }
    active_.push_back(&worker);
  }
}

void SchedulerImpl::dispatch() {
  if (queue_.size() == 0) {
    return;
  }
  const Clock::time_point now = Clock::now();
  update_lanes(now);
  if (lanes_.empty()) {
    const Error error(ErrorCode::device_missing,
                      "no device is in service: " + replicas_.back().status.fault);
    for (const auto& ticket : queue_.take_all()) {
      fail_request(ticket, error);
    }
    return;
  }
  RequestQueue::Plan plan = queue_.plan(lanes_, now, draining_ > 0);
  for (const auto& ticket : plan.expired) {
    fail_request(ticket, {ErrorCode::timeout, "too little of the deadline was left to run it"});
  }
  for (auto& [lane, batch] : plan.starts) {
    Worker& worker = *active_[lane];
    worker.batch = std::move(batch);
    worker.began = worker.replica.last_used = now;
    worker.wake.notify_one();
    changed_.notify_all();
    wake_watchdog_by(after(now, worker.replica.watch_interval_ms()));
  }
  wake_watchdog_by(plan.next);
}

}  // namespace foveal::engine
