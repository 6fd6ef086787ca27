// A worker's life: taking a batch, answering it, and what follows when its device fails.

#include <ranges>

#include "core/cpus.h"
#include "core/fail.h"
#include "engine/state.h"

namespace foveal::engine {

void State::employ(Device& device, Warmed warmed) {
  device.enter_service(warmed);
  for (std::unique_ptr<Stream>& stream : warmed.streams) {
    Worker& worker = workers_.emplace_back(device, warmed.recipe, std::move(stream));
    // It stays so if there is no thread for it.
    worker.phase = Worker::Phase::ended;
    worker.thread = std::thread([state = shared_from_this(), &worker] { state->work(worker); });
    worker.phase = Worker::Phase::serving;
  }
}

void State::work(Worker& worker) {
  const Pinning pinning(worker.recipe->settings.pinned_cpus);
  Lock lock(mutex_);
  for (;;) {
    worker.wake.wait(
        lock, [&] { return !worker.batch.empty() || worker.phase != Worker::Phase::serving; });
    if (worker.batch.empty()) {
      break;
    }
    lock.unlock();
    Attempt done =
        attempt(worker.batch, *worker.stream, worker.recipe->settings, duty_ == Duty::produce);
    lock.lock();
    settle(worker, std::move(done), lock);
    dispatch();
    send_answers(lock);
  }
  std::shared_ptr recipe = std::move(worker.recipe);
  std::unique_ptr stream = std::move(worker.stream);
  look_again_by(after(Clock::now(), worker.device.watch_interval_ms()));
  lock.unlock();
  stream.reset();
  recipe.reset();
  lock.lock();
  worker.phase = Worker::Phase::ended;
  look_again_by(Clock::now());
  changed_.notify_all();
}

void State::settle(Worker& worker, Attempt done, Lock& lock) {
  Device& device = worker.device;
  if (done.device_fault && worker.phase == Worker::Phase::serving) {
    take_out_of_service(device, *done.device_fault);
  }
  std::vector<std::pair<Ticket*, Outcome>> mine;
  // From the last, so that those which move keep their order at the head of the queue.
  for (std::size_t i = worker.batch.size(); i-- > 0;) {
    const std::shared_ptr<Ticket>& ticket = worker.batch[i];
    std::optional<Outcome>& outcome = done.outcomes[i];
    if (ticket->is_claimed) {
      continue;
    }
    if (!outcome && leader() != nullptr && ++ticket->moves <= devices_.size()) {
      enqueue(ticket, true);
    } else if (outcome || done.device_fault) {
      ticket->is_claimed = true;
      mine.emplace_back(ticket.get(), outcome ? std::move(*outcome) : *done.device_fault);
      device.status.frames += std::holds_alternative<Result>(mine.back().second) ? 1 : 0;
    }
  }
  dispatch();
  send_answers(lock);

  Tickets finished = worker.batch;
  lock.unlock();
  std::size_t answered = 0;
  for (auto& [ticket, outcome] : mine | std::views::reverse) {
    answered += answer(*ticket, std::move(outcome), worker.began) ? 1 : 0;
  }
  lock.lock();
  if (done.is_clean && worker.phase == Worker::Phase::serving) {
    device.costs.add(finished.size(), ms_between(worker.began, Clock::now()));
  }
  worker.batch.clear();
  // One that timed out still has its frame, whose release is a user's function.
  if (mine.size() < finished.size()) {
    lock.unlock();
    finished.clear();
    lock.lock();
  }
  count_answered(answered);
}

bool State::answer(Ticket& ticket, Outcome outcome, Clock::time_point began) {
  Job job = std::exchange(ticket.job, {});
  std::optional frame = std::exchange(ticket.frame, std::nullopt);
  if (auto* result = std::get_if<Result>(&outcome)) {
    result->ms.wait = ms_between(ticket.submitted, began);
    result->ms.read = ticket.read_ms;
    if (const std::optional error = error_of([&] {
          if (job.finish && frame) {
            job.finish(*frame, *result);
          }
        })) {
      outcome = *error;
    }
  }
  if (!rejects_ || !frame || !is_rejected(outcome)) {
    // A camera has its buffer back by the time of the answer.
    frame.reset();
    ticket.deadline.enforce(outcome, "while it ran");
    deliver(std::move(job.deliver), std::move(outcome));
    return true;
  }
  // What is saved is the result itself, even if that comes too late to be the answer.
  rejects_->save(job, std::exchange(*frame, {}), outcome, ticket.deadline,
                 [this, note = job.note_reject, callback = std::move(job.deliver),
                  deadline = ticket.deadline, reply = outcome](const Reject& reject) mutable {
                   deadline.enforce(reply, "while its frame was being saved");
                   if (auto* result = std::get_if<Result>(&reply)) {
                     result->reject = reject;
                   }
                   if (note) {
                     note(reject);
                   }
                   deliver(std::move(callback), std::move(reply));
                   const Lock lock(mutex_);
                   count_answered(1);
                 });
  return false;
}

void State::take_out_of_service(Device& device, const Error& why) {
  device.leave_service(why);
  for (Worker& worker : workers_) {
    if (&worker.device == &device && worker.phase == Worker::Phase::serving) {
      worker.phase = Worker::Phase::retired;
      worker.wake.notify_one();
    }
  }
  const Device* next = leader();
  warn_later(fmt::format(
      "{} ({} on {}) is out of service, {}: {}", device.title(), device.status.backend,
      device.status.device,
      next != nullptr ? "and " + next->title() + " does its work" : "and there is no other",
      why.what()));
  look_again_by(device.retry_at);
}

}  // namespace foveal::engine
