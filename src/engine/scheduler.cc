#include "engine/scheduler.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "core/stop.h"
#include "core/text.h"
#include "engine/scheduler_impl.h"
#include "pipeline/loading/fallbacks.h"

namespace foveal {
namespace engine {
namespace {

/// How long a stop waits for a device that is being loaded again.
constexpr std::chrono::seconds kPatience{10};

}  // namespace

void SchedulerImpl::start(const std::vector<ReplicaSpec>& specs) {
  const bool shares = std::ranges::any_of(specs, [&](const ReplicaSpec& spec) {
    return mode_ == EngineMode::production && spec.fallback > 0 &&
           engine_table().read(spec.entries).share;
  });
  std::vector<std::pair<Replica*, WarmReplica>> ready;
  for (const ReplicaSpec& spec : specs) {
    Replica& replica = replicas_.emplace_back(spec);
    const Digests digests = mode_ == EngineMode::production ? spec.digests() : Digests();
    const std::optional error =
        error_of([&] { ready.emplace_back(&replica, spec.warm_up(shares)); });
    if (!error) {
      replica.digests = digests;
      if (mode_ == EngineMode::measurement) {
        measured_ = ready.front().second.recipe;
        break;
      }
      continue;
    }
    const bool is_outage = is_absence(*error) || (mode_ == EngineMode::production &&
                                                  error->code() == ErrorCode::runtime_failed);
    if (ready.empty() && (!is_outage || &spec == &specs.back())) {
      throw Error(*error);
    }
    replica.leave_service(*error);
    warn(ready.empty()
             ? fmt::format("turning to fallback {}, because {}", spec.fallback + 1, error->what())
             : fmt::format("{} cannot stand by, because {}", replica.title(), error->what()));
  }
  const WarmReplica& first = ready.front().second;
  description_ = first.recipe->describe(first.batch);
  tracks_ = first.recipe->tracks;
  later_ = first.recipe->later;

  const Lock lock(mutex_);
  watchdog_ = std::thread([this] { watch(); });
  for (auto& [replica, warmed] : ready) {
    start_workers(*replica, std::move(warmed));
  }
}

void SchedulerImpl::stop() {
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
                    [this] { return std::ranges::none_of(replicas_, &Replica::is_loading); });
  std::vector<std::thread> ending;
  const auto part_with = [&](std::thread& thread, bool is_stuck) {
    if (thread.joinable() && is_stuck) {
      stop::in_flight().has_hung_call = true;
      thread.detach();
    } else if (thread.joinable()) {
      ending.push_back(std::move(thread));
    }
  };
  for (Worker& worker : workers_) {
    part_with(worker.thread, worker.phase == Worker::Phase::hung);
  }
  for (Replica& replica : replicas_) {
    part_with(replica.loader, replica.is_loading);
  }
  part_with(watchdog_, false);
  alarm_.notify_one();
  lock.unlock();
  std::ranges::for_each(ending, &std::thread::join);
}

void SchedulerImpl::drain() {
  require(!callbacks_.is_inside(), "an engine's callback cannot wait for that engine");
  Lock lock(mutex_);
  ++draining_;
  dispatch();
  send_failures(lock);
  changed_.wait(lock, [this] { return unanswered_ == 0; });
  --draining_;
}

void SchedulerImpl::accept(Job job) {
  job.options.when_full = job.options.when_full.value_or(options_.when_full);
  const Clock::time_point now = Clock::now();
  const Deadline deadline = Deadline::of(job.options, options_, now);
  auto ticket = std::make_shared<Ticket>(Ticket{std::move(job), now, deadline});

  Lock lock(mutex_);
  update_lanes(now);
  queue_.require_time_for(*ticket, lanes_);
  make_room(*ticket, lock);
  ++unanswered_;
  enqueue(std::move(ticket), false);
  dispatch();
  if (!CallbackGuard::is_inside_any()) {
    send_failures(lock);
  } else if (!failures_.empty()) {
    // A callback that submits whenever it is answered would otherwise never leave the stack.
    wake_watchdog_by(Clock::now());
  }
}

void SchedulerImpl::make_room(const Ticket& ticket, Lock& lock) {
  const RequestOptions& options = ticket.job.options;
  const auto has_room = [&] { return queue_.has_room(options.urgent); };
  if (has_room()) {
    return;
  }
  if (options.when_full == WhenFull::drop_oldest) {
    if (const std::shared_ptr oldest = queue_.take_oldest(options.urgent)) {
      fail_request(oldest, {ErrorCode::dropped, "the frame gave way to a newer one"});
    }
  } else if (options.when_full == WhenFull::wait && !callbacks_.is_inside()) {
    wait_until(changed_, lock, [&] { return ticket.deadline.due; }, has_room);
  }
  if (!has_room()) {
    fail(ErrorCode::busy, "the queue is full, with {} (engine.queue)",
         counted(options_.capacity, "request"));
  }
}

void SchedulerImpl::fail_request(const std::shared_ptr<Ticket>& ticket, const Error& error) {
  if (!std::exchange(ticket->is_claimed, true)) {
    failures_.push_back({ticket, error});
    changed_.notify_all();
  }
}

void SchedulerImpl::warn_later(std::string message) { warnings_.push_back(std::move(message)); }

void SchedulerImpl::send_failures(Lock& lock) {
  if (failures_.empty() && warnings_.empty()) {
    return;
  }
  std::vector failures = std::exchange(failures_, {});
  const std::vector warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const std::string& message : warnings) {
    error_of([&] { warn(message); });
  }
  for (Failure& each : failures) {
    const auto done = std::move(each.ticket->job.done);
    each.ticket.reset();
    callbacks_.call([&] { done({each.error}); });
  }
  lock.lock();
  count_answered(failures.size());
}

void SchedulerImpl::count_answered(std::size_t count) {
  unanswered_ -= count;
  if (unanswered_ == 0) {
    changed_.notify_all();
  }
}

Health SchedulerImpl::device_health() const {
  if (primary() == nullptr) {
    return Health::down;
  }
  const bool is_whole = std::ranges::all_of(replicas_, [](const Replica& replica) {
    return replica.works || (replica.spec.fallback > 0 && !replica.settings.share);
  });
  return is_whole ? Health::ok : Health::degraded;
}

}  // namespace engine

Scheduler::Scheduler(const Recipe& recipe, EngineMode mode, int max_streams,
                     const ModelLoader& load)
    : impl_(std::make_shared<engine::SchedulerImpl>(
          mode, engine_table().read(recipe.keys().main).queue)) {
  try {
    impl_->start(engine::replica_specs(recipe, max_streams, load, mode == EngineMode::production));
  } catch (...) {
    impl_->stop();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a callback that destroys its engine throws here.
Scheduler::~Scheduler() {
  impl_->drain();
  impl_->stop();
}

const Description& Scheduler::description() const { return impl_->description_; }

const std::shared_ptr<const TrackPlan>& Scheduler::tracks() const { return impl_->tracks_; }

const QueueOptions& Scheduler::queue() const { return impl_->options_; }

const LoadedRecipe& Scheduler::recipe() const {
  require(impl_->measured_ != nullptr, "only a scheduler that measures lends its model");
  return *impl_->measured_;
}

void Scheduler::trace(std::vector<std::vector<Span>>& spans) {
  const std::scoped_lock lock(impl_->mutex_);
  spans.assign(impl_->workers_.size(), {});
  for (std::size_t i = 0; engine::Worker& worker : impl_->workers_) {
    worker.spans = &spans[i++];
    worker.executor->trace(worker.spans);
  }
}

void Scheduler::submit(Job job) { impl_->accept(std::move(job)); }

std::shared_ptr<void> Scheduler::defer_drain() {
  {
    const std::scoped_lock lock(impl_->mutex_);
    ++impl_->unanswered_;
  }
  return {nullptr, [impl = impl_](void*) {
            const std::scoped_lock lock(impl->mutex_);
            impl->count_answered(1);
          }};
}

const CallbackGuard& Scheduler::callbacks() const { return impl_->callbacks_; }

void Scheduler::drain() { impl_->drain(); }

void Scheduler::flush() {
  const std::scoped_lock lock(impl_->mutex_);
  const Clock::time_point now = Clock::now();
  impl_->queue_.flush(now);
  impl_->wake_watchdog_by(now);
}

EngineStatus Scheduler::status() const {
  std::vector<DeviceStatus> later = status_of(impl_->later_);
  const bool lacks_later = std::ranges::any_of(later, [](const DeviceStatus& device) {
    return device.fallback == 0 && !device.fault.empty();
  });
  const std::scoped_lock lock(impl_->mutex_);
  const Health health =
      std::max(impl_->device_health(), lacks_later ? Health::degraded : Health::ok);
  EngineStatus status{.health = health,
                      .device_health = health,
                      .waiting = impl_->queue_.size(),
                      .later = std::move(later)};
  for (const engine::Worker& worker : impl_->workers_) {
    status.running += std::ranges::count(worker.batch, false, &Ticket::is_claimed);
  }
  for (const engine::Replica& replica : impl_->replicas_) {
    status.devices.push_back(replica.status);
    status.needs_restart |= status.health == Health::down && impl_->needs_restart(replica);
  }
  return status;
}

}  // namespace foveal
