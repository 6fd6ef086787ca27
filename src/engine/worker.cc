// A worker's life: taking a batch, answering it, and what follows when its device fails.

#include <memory>
#include <optional>
#include <ranges>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "core/cpus.h"
#include "core/fail.h"
#include "engine/scheduler_impl.h"

namespace foveal::engine {

void SchedulerImpl::start_workers(Replica& replica, WarmReplica warmed) {
  replica.enter_service(warmed);
  for (std::unique_ptr<Executor>& executor : warmed.executors) {
    Worker& worker = workers_.emplace_back(replica, warmed.recipe, std::move(executor));
    // It stays so if there is no thread for it.
    worker.phase = Worker::Phase::ended;
    worker.thread = std::thread([impl = shared_from_this(), &worker] { impl->work(worker); });
    worker.phase = Worker::Phase::serving;
  }
}

void SchedulerImpl::work(Worker& worker) {
  const Pinning pinning(worker.recipe->resolved.pinned_cpus);
  Lock lock(mutex_);
  for (;;) {
    worker.wake.wait(
        lock, [&] { return !worker.batch.empty() || worker.phase != Worker::Phase::serving; });
    if (worker.batch.empty()) {
      break;
    }
    lock.unlock();
    Attempt done = attempt(worker.batch, *worker.executor, worker.recipe->resolved.reading,
                           worker.spans, mode_ == EngineMode::production);
    lock.lock();
    finish_batch(worker, std::move(done), lock);
    dispatch();
    send_failures(lock);
  }
  std::shared_ptr recipe = std::move(worker.recipe);
  std::unique_ptr executor = std::move(worker.executor);
  wake_watchdog_by(after(Clock::now(), worker.replica.watch_interval_ms()));
  lock.unlock();
  executor.reset();
  recipe.reset();
  lock.lock();
  worker.phase = Worker::Phase::ended;
  wake_watchdog_by(Clock::now());
  changed_.notify_all();
}

void SchedulerImpl::finish_batch(Worker& worker, Attempt done, Lock& lock) {
  Replica& replica = worker.replica;
  if (done.device_fault && worker.phase == Worker::Phase::serving) {
    take_out_of_service(replica, *done.device_fault);
  }
  std::vector<std::pair<Ticket*, Outcome>> mine;
  // From the last, so that those which move keep their order at the head of the queue.
  for (std::size_t i = worker.batch.size(); i-- > 0;) {
    const std::shared_ptr<Ticket>& ticket = worker.batch[i];
    std::optional<Outcome>& outcome = done.outcomes[i];
    if (ticket->is_claimed) {
      continue;
    }
    if (!outcome && primary() != nullptr && ++ticket->failovers <= replicas_.size()) {
      enqueue(ticket, true);
    } else if (outcome || done.device_fault) {
      ticket->is_claimed = true;
      mine.emplace_back(ticket.get(), outcome ? std::move(*outcome) : *done.device_fault);
      replica.status.frames += std::holds_alternative<Result>(mine.back().second) ? 1 : 0;
    }
  }
  dispatch();
  send_failures(lock);

  Tickets finished = worker.batch;
  lock.unlock();
  for (auto& [ticket, outcome] : mine | std::views::reverse) {
    complete(*ticket, std::move(outcome), worker);
  }
  lock.lock();
  if (done.is_clean && worker.phase == Worker::Phase::serving) {
    replica.costs.add(finished.size(), ms_between(worker.began, Clock::now()));
  }
  worker.batch.clear();
  // One that timed out still has its frame, whose release is a user's function.
  if (mine.size() < finished.size()) {
    lock.unlock();
    finished.clear();
    lock.lock();
  }
  count_answered(mine.size());
}

void SchedulerImpl::complete(Ticket& ticket, Outcome outcome, const Worker& worker) const {
  const auto done = std::exchange(ticket.job, {}).done;
  Completion completion{std::move(outcome), std::exchange(ticket.frame, std::nullopt)};
  if (auto* result = std::get_if<Result>(&completion.outcome)) {
    result->ms.wait = ms_between(ticket.submitted, worker.began);
    result->ms.read = completion.frame ? completion.frame->read_ms : 0;
    completion.judge = worker.recipe->judge;
  }
  callbacks_.call([&] { done(std::move(completion)); });
}

void SchedulerImpl::take_out_of_service(Replica& replica, const Error& why) {
  replica.leave_service(why);
  for (Worker& worker : workers_) {
    if (&worker.replica == &replica && worker.phase == Worker::Phase::serving) {
      worker.phase = Worker::Phase::retired;
      worker.wake.notify_one();
    }
  }
  const Replica* next = primary();
  warn_later(fmt::format(
      "{} ({} on {}) is out of service, {}: {}", replica.title(), replica.status.backend,
      replica.status.device,
      next != nullptr ? "and " + next->title() + " does its work" : "and there is no other",
      why.what()));
  wake_watchdog_by(replica.retry_at);
}

}  // namespace foveal::engine
