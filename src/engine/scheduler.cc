#include "engine/scheduler.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/text.h"
#include "engine/state.h"

namespace foveal {
namespace engine {
namespace {

/// The scheduler whose callback this thread is in. To wait for that one could be to wait for ever.
thread_local const State* calling_back = nullptr;

std::atomic<bool> left_a_call_behind = false;

/// How long a stop waits for a device that is being loaded again.
constexpr std::chrono::seconds kPatience{10};

}  // namespace

void State::start(const std::vector<Choice>& choices) {
  const bool shares = std::ranges::any_of(choices, [&](const Choice& choice) {
    return duty_ == Duty::produce && choice.fallback > 0 && resolve(choice.entries).share;
  });
  std::vector<std::pair<Device*, Warmed>> ready;
  for (const Choice& choice : choices) {
    Device& device = devices_.emplace_back(choice);
    const Digests digests = duty_ == Duty::produce ? choice.digests() : Digests();
    const std::optional error =
        error_of([&] { ready.emplace_back(&device, choice.warm_up(shares)); });
    if (!error) {
      device.digests = digests;
      if (duty_ == Duty::measure) {
        measured_ = ready.front().second.recipe;
        break;
      }
      continue;
    }
    const bool is_outage = is_absence(*error) ||
                           (duty_ == Duty::produce && error->code() == ErrorCode::runtime_failed);
    if (ready.empty() && (!is_outage || &choice == &choices.back())) {
      throw Error(*error);
    }
    device.leave_service(*error);
    warn(ready.empty()
             ? fmt::format("turning to fallback {}, because {}", choice.fallback + 1, error->what())
             : fmt::format("{} cannot stand by, because {}", device.title(), error->what()));
  }
  const Warmed& first = ready.front().second;
  const Model& model = *first.recipe->model;
  description_ = {first.recipe->settings, model.info(), model.backend(), model.device(),
                  first.batch};
  if (duty_ == Duty::produce && saves_rejects(description_.settings)) {
    rejects_ = std::make_unique<Rejects>(description_.settings);
  }
  const Lock lock(mutex_);
  watchdog_ = std::thread([this] { watch(); });
  for (auto& [device, warmed] : ready) {
    employ(*device, std::move(warmed));
  }
}

void State::stop() {
  Lock lock(mutex_);
  stopping_ = true;
  for (Worker& worker : workers_) {
    worker.phase = std::max(worker.phase, Worker::Phase::retired);
    worker.wake.notify_one();
  }
  // A job that timed out may still be running, so the watchdog stays until no call can hang.
  changed_.wait(lock, [this] {
    return std::ranges::count(workers_, Worker::Phase::retired, &Worker::phase) == 0;
  });
  changed_.wait_for(lock, kPatience,
                    [this] { return std::ranges::none_of(devices_, &Device::is_loading); });
  std::vector<std::thread> ending;
  const auto part_with = [&](std::thread& thread, bool is_stuck) {
    if (thread.joinable() && is_stuck) {
      left_a_call_behind = true;
      thread.detach();
    } else if (thread.joinable()) {
      ending.push_back(std::move(thread));
    }
  };
  for (Worker& worker : workers_) {
    part_with(worker.thread, worker.phase == Worker::Phase::hung);
  }
  for (Device& device : devices_) {
    part_with(device.loader, device.is_loading);
  }
  part_with(watchdog_, false);
  alarm_.notify_one();
  lock.unlock();
  std::ranges::for_each(ending, &std::thread::join);
  if (rejects_ && !rejects_->drain()) {
    left_a_call_behind = true;
    std::ignore = rejects_.release();
  }
  rejects_.reset();
}

void State::drain() {
  require(calling_back != this, "an engine's callback cannot wait for that engine");
  Lock lock(mutex_);
  ++draining_;
  dispatch();
  send_answers(lock);
  changed_.wait(lock, [this] { return unanswered_ == 0; });
  --draining_;
}

void State::accept(Job job) {
  const EngineOptions& options = description_.settings.engine;
  job.when_full = job.when_full.value_or(options.when_full);
  auto ticket = std::make_shared<Ticket>(Ticket{std::move(job), Clock::now()});
  ticket->deadline = Deadline(ticket->job, options);
  Lock lock(mutex_);
  require_time_for(*ticket);
  make_room(*ticket, lock);
  ++unanswered_;
  ++in_flight().frames;
  enqueue(std::move(ticket), false);
  dispatch();
  if (calling_back == nullptr) {
    send_answers(lock);
  } else if (!answers_.empty()) {
    // A callback that submits whenever it is answered would otherwise never leave the stack.
    look_again_by(Clock::now());
  }
}

void State::make_room(const Ticket& ticket, Lock& lock) {
  const std::size_t most = description_.settings.engine.queue;
  const bool urgent = ticket.job.request.urgent;
  // Urgent jobs have a bound of their own, so that bulk work cannot keep them out.
  const auto has_room = [&] { return queued(urgent).size() < most; };
  if (has_room()) {
    return;
  }
  if (ticket.job.when_full == WhenFull::drop_oldest) {
    const auto rivals = queued(urgent);
    const auto oldest = std::ranges::find(rivals, WhenFull::drop_oldest,
                                          [](const auto& one) { return one->job.when_full; });
    if (oldest != rivals.end()) {
      turn_away(*oldest, {ErrorCode::dropped, "the frame gave way to a newer one"});
      queue_.erase(oldest);
    }
  } else if (ticket.job.when_full == WhenFull::wait && calling_back != this) {
    wait_until(changed_, lock, [&] { return ticket.deadline.due; }, has_room);
  }
  if (!has_room()) {
    fail(ErrorCode::busy, "the queue is full, with {} (engine.queue)", counted(most, "request"));
  }
}

void State::turn_away(const std::shared_ptr<Ticket>& ticket, const Error& error) {
  if (!std::exchange(ticket->is_claimed, true)) {
    answers_.push_back({ticket, error});
    changed_.notify_all();
  }
}

void State::warn_later(std::string message) { warnings_.push_back(std::move(message)); }

void State::send_answers(Lock& lock) {
  if (answers_.empty() && warnings_.empty()) {
    return;
  }
  std::vector answers = std::exchange(answers_, {});
  const std::vector warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const std::string& message : warnings) {
    error_of([&] { warn(message); });
  }
  for (Answer& each : answers) {
    auto callback = std::move(each.ticket->job.deliver);
    each.ticket.reset();
    deliver(std::move(callback), each.error);
  }
  lock.lock();
  count_answered(answers.size());
}

void State::deliver(std::function<void(Outcome)> callback, Outcome outcome) const {
  const State* outer = std::exchange(calling_back, this);
  if (const std::optional error = error_of([&] { callback(std::move(outcome)); })) {
    error_of([&] { warn(fmt::format("a callback threw: {}", error->what())); });
  }
  calling_back = outer;
}

void State::count_answered(std::size_t count) {
  unanswered_ -= count;
  in_flight().frames -= count;
  if (unanswered_ == 0) {
    changed_.notify_all();
  }
}

Health State::device_health() const {
  if (leader() == nullptr) {
    return Health::down;
  }
  const bool is_whole = std::ranges::all_of(devices_, [](const Device& device) {
    return device.works || (device.choice.fallback > 0 && !device.settings.share);
  });
  return is_whole ? Health::ok : Health::degraded;
}

}  // namespace engine

Scheduler::Scheduler(const Recipe& recipe, Duty duty, int most_streams, const ModelLoader& load)
    : state_(std::make_shared<engine::State>(duty)) {
  try {
    state_->start(engine::choices_of(recipe, most_streams, load, duty == Duty::produce));
  } catch (...) {
    state_->stop();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a callback that destroys its engine throws here.
Scheduler::~Scheduler() {
  state_->drain();
  state_->stop();
}

const Description& Scheduler::description() const { return state_->description_; }

const LoadedRecipe& Scheduler::recipe() const {
  require(state_->measured_ != nullptr, "only a scheduler that measures lends its model");
  return *state_->measured_;
}

void Scheduler::record(std::vector<std::vector<Span>>& spans) {
  const std::scoped_lock lock(state_->mutex_);
  spans.assign(state_->workers_.size(), {});
  for (std::size_t i = 0; const engine::Worker& worker : state_->workers_) {
    worker.stream->spans = &spans[i++];
  }
}

void Scheduler::submit(Job job) { state_->accept(std::move(job)); }

void Scheduler::drain() {
  state_->drain();
  await_rejects();
}

void Scheduler::await_rejects() {
  if (state_->rejects_) {
    state_->rejects_->drain();
  }
}

void Scheduler::flush() {
  const std::scoped_lock lock(state_->mutex_);
  state_->flushed_at_ = Clock::now();
  state_->look_again_by(state_->flushed_at_);
}

bool Scheduler::has_left_a_call_behind() { return engine::left_a_call_behind; }

Health Scheduler::device_health() const {
  const std::scoped_lock lock(state_->mutex_);
  return state_->device_health();
}

EngineStatus Scheduler::status() const {
  const std::scoped_lock lock(state_->mutex_);
  EngineStatus status{state_->device_health(), state_->queue_.size()};
  for (const engine::Worker& worker : state_->workers_) {
    status.running += std::ranges::count(worker.batch, false, &engine::Ticket::is_claimed);
  }
  for (const engine::Device& device : state_->devices_) {
    status.devices.push_back(device.status);
    status.needs_restart |= status.health == Health::down && state_->needs_restart(device);
  }
  if (state_->rejects_) {
    status.rejects = state_->rejects_->status();
  }
  if (!status.rejects.fault.empty()) {
    status.health = std::max(status.health, Health::degraded);
  }
  return status;
}

}  // namespace foveal
