// The thread that keeps time: deadlines, hangs, and devices that may work again.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "core/warning_log.h"
#include "engine/scheduler_impl.h"

namespace foveal::engine {
namespace {

/// Each holds a thread and a model, so a device with this many is not tried again.
constexpr std::ptrdiff_t kMostHungCalls = 16;
/// Unloading a model may well take longer than running it.
constexpr double kClosingMs = 10'000;
/// A model that has been loaded before has its compiled cache.
constexpr double kHungLoadingMs = 600'000;

}  // namespace

void SchedulerImpl::wake_watchdog_by(Clock::time_point time) {
  if (time < next_look_) {
    next_look_ = time;
    alarm_.notify_one();
  }
}

void SchedulerImpl::watch() {
  Lock lock(mutex_);
  // The stop takes the thread's handle last of all.
  for (Clock::time_point last = Clock::now(); watchdog_.joinable();) {
    const Clock::time_point now = Clock::now();
    next_look_ = Clock::time_point::max();
    expire(now);
    workers_.remove_if([](Worker& worker) {
      if (worker.phase == Worker::Phase::ended && worker.thread.joinable()) {
        worker.thread.join();
      }
      return worker.phase == Worker::Phase::ended;
    });
    if (mode_ == EngineMode::production) {
      for (Worker& worker : workers_) {
        watch_for_hang(worker, ms_between(last, now));
      }
      for (Replica& replica : replicas_) {
        consider_retry(replica, now);
      }
    }
    last = now;
    dispatch();
    send_failures(lock);
    wait_until(
        alarm_, lock, [this] { return next_look_; }, [this] { return !watchdog_.joinable(); });
  }
}

void SchedulerImpl::expire(Clock::time_point now) {
  for (const auto& ticket : queue_.take_overdue(now)) {
    fail_request(ticket, ticket->deadline.missed("in the queue"));
  }
  wake_watchdog_by(queue_.next_deadline());
  for (const Worker& worker : workers_) {
    for (const auto& ticket : worker.batch) {
      if (ticket->deadline.due <= now) {
        fail_request(ticket, ticket->deadline.missed("while it ran"));
      } else if (!ticket->is_claimed) {
        wake_watchdog_by(ticket->deadline.due);
      }
    }
  }
}

void SchedulerImpl::watch_for_hang(Worker& worker, double elapsed_ms) {
  const bool is_closing = worker.executor == nullptr;
  if (worker.phase == Worker::Phase::hung || (worker.batch.empty() && !is_closing)) {
    return;
  }
  Replica& replica = worker.replica;
  const double interval_ms = replica.watch_interval_ms();
  wake_watchdog_by(after(Clock::now(), interval_ms));
  const std::uint64_t heartbeat = is_closing ? UINT64_MAX : worker.executor->heartbeat();
  if (std::exchange(worker.heartbeat, heartbeat) != heartbeat || heartbeat % 2 == 0) {
    worker.unchanged_ms = 0;
    return;
  }
  // Time in which the whole process stood still does not count.
  worker.unchanged_ms += std::min(elapsed_ms, 2 * interval_ms);
  if (worker.unchanged_ms < std::max(replica.hang_ms(), is_closing ? kClosingMs : 0)) {
    return;
  }
  const Error hang(ErrorCode::timeout,
                   fmt::format("the {} gave no answer in {:.0f} ms; if the model is only slow, "
                               "raise run.timeout_ms",
                               replica.status.device, replica.hang_ms()));
  if (std::exchange(worker.phase, Worker::Phase::hung) == Worker::Phase::serving) {
    take_out_of_service(replica, hang);
  }
  for (const auto& ticket : worker.batch) {
    fail_request(ticket, hang);
  }
  changed_.notify_all();
}

std::ptrdiff_t SchedulerImpl::count_workers(const Replica& replica, Worker::Phase phase) const {
  return std::ranges::count_if(workers_, [&](const Worker& worker) {
    return &worker.replica == &replica && worker.phase == phase;
  });
}

bool SchedulerImpl::needs_restart(const Replica& replica) const {
  const std::ptrdiff_t hung = count_workers(replica, Worker::Phase::hung);
  const bool is_stuck_loading =
      replica.is_loading && ms_between(replica.retry_at, Clock::now()) > kHungLoadingMs;
  // A call that has hung may be what keeps the device from loading.
  return replica.has_lasting_fault || is_stuck_loading || hung >= kMostHungCalls ||
         (hung > 0 && replica.has_failed_retry);
}

void SchedulerImpl::consider_retry(Replica& replica, Clock::time_point now) {
  if (replica.works || replica.is_loading || stopping_) {
    return;
  }
  if (now < replica.retry_at) {
    return wake_watchdog_by(replica.retry_at);
  }
  // A runtime may let only one model have the device.
  if (count_workers(replica, Worker::Phase::retired) > 0 ||
      count_workers(replica, Worker::Phase::hung) >= kMostHungCalls) {
    return;
  }
  if (replica.loader.joinable()) {
    replica.loader.join();
  }
  const std::optional error = error_of([&] {
    replica.loader = std::thread([impl = shared_from_this(), &replica] { impl->retry(replica); });
  });
  replica.is_loading = !error;
  if (error) {
    replica.leave_service(*error);
    wake_watchdog_by(replica.retry_at);
  }
}

void SchedulerImpl::retry(Replica& replica) {
  WarmReplica warmed;
  std::optional error = error_of([&] {
    // The model's own warnings would come again at each try.
    const WarningLog quiet(true);
    warmed = replica.reload();
  });
  Lock lock(mutex_);
  if (!error && !stopping_) {
    error = error_of([&] { start_workers(replica, std::move(warmed)); });
  }
  if (stopping_) {
    lock.unlock();
    warmed.executors.clear();
    warmed.recipe.reset();
    lock.lock();
  } else if (error) {
    if (error->code() == ErrorCode::bad_model && replica.status.fault != error->what()) {
      warn_later(fmt::format("{} stays out of service: {}", replica.title(), error->what()));
    }
    replica.fail_retry(*error);
  } else {
    warn_later(fmt::format("{} ({} on {}) is back in service", replica.title(),
                           replica.status.backend, replica.status.device));
    dispatch();
    send_failures(lock);
  }
  replica.is_loading = false;
  wake_watchdog_by(Clock::now());
  changed_.notify_all();
}

}  // namespace foveal::engine
