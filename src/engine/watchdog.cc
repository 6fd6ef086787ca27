// The thread that keeps time: deadlines, hangs, and devices that may work again.

#include <algorithm>

#include "core/fail.h"
#include "core/warning_log.h"
#include "engine/state.h"

namespace foveal::engine {
namespace {

/// Each holds a thread and a model, so a device with this many is not tried again.
constexpr std::ptrdiff_t kMostHungCalls = 16;
/// Unloading a model may well take longer than running it.
constexpr double kClosingMs = 10'000;
/// A model that has been loaded before has its compiled cache.
constexpr double kHungLoadingMs = 600'000;

}  // namespace

void State::look_again_by(Clock::time_point time) {
  if (time < next_look_) {
    next_look_ = time;
    alarm_.notify_one();
  }
}

void State::watch() {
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
    if (duty_ == Duty::produce) {
      for (Worker& worker : workers_) {
        watch_for_hang(worker, ms_between(last, now));
      }
      for (Device& device : devices_) {
        consider_retry(device, now);
      }
    }
    last = now;
    dispatch();
    send_answers(lock);
    wait_until(
        alarm_, lock, [this] { return next_look_; }, [this] { return !watchdog_.joinable(); });
  }
}

void State::expire(Clock::time_point now) {
  const auto check = [&](const std::shared_ptr<Ticket>& ticket, std::string_view where) {
    if (ticket->deadline.due <= now) {
      turn_away(ticket, ticket->deadline.missed(where));
    } else if (!ticket->is_claimed) {
      look_again_by(ticket->deadline.due);
    }
    return ticket->is_claimed;
  };
  std::erase_if(queue_, [&](const auto& ticket) { return check(ticket, "in the queue"); });
  for (const Worker& worker : workers_) {
    for (const auto& ticket : worker.batch) {
      check(ticket, "while it ran");
    }
  }
}

void State::watch_for_hang(Worker& worker, double elapsed_ms) {
  const bool is_closing = worker.stream == nullptr;
  if (worker.phase == Worker::Phase::hung || (worker.batch.empty() && !is_closing)) {
    return;
  }
  Device& device = worker.device;
  const double interval_ms = device.watch_interval_ms();
  look_again_by(after(Clock::now(), interval_ms));
  const std::uint64_t calls = is_closing ? UINT64_MAX : worker.stream->calls();
  if (std::exchange(worker.calls, calls) != calls || calls % 2 == 0) {
    worker.unchanged_ms = 0;
    return;
  }
  // Time in which the whole process stood still does not count.
  worker.unchanged_ms += std::min(elapsed_ms, 2 * interval_ms);
  if (worker.unchanged_ms < std::max(device.hang_ms(), is_closing ? kClosingMs : 0)) {
    return;
  }
  const Error hang(ErrorCode::timeout,
                   fmt::format("the {} gave no answer in {:.0f} ms; if the model is only slow, "
                               "raise run.timeout_ms",
                               device.status.device, device.hang_ms()));
  if (std::exchange(worker.phase, Worker::Phase::hung) == Worker::Phase::serving) {
    take_out_of_service(device, hang);
  }
  for (const auto& ticket : worker.batch) {
    turn_away(ticket, hang);
  }
  changed_.notify_all();
}

std::ptrdiff_t State::count_workers(const Device& device, Worker::Phase phase) const {
  return std::ranges::count_if(workers_, [&](const Worker& worker) {
    return &worker.device == &device && worker.phase == phase;
  });
}

bool State::needs_restart(const Device& device) const {
  const std::ptrdiff_t hung = count_workers(device, Worker::Phase::hung);
  const bool is_stuck_loading =
      device.is_loading && ms_between(device.retry_at, Clock::now()) > kHungLoadingMs;
  // A call that has hung may be what keeps the device from loading.
  return device.is_beyond_retry || is_stuck_loading || hung >= kMostHungCalls ||
         (hung > 0 && device.has_failed_retry);
}

void State::consider_retry(Device& device, Clock::time_point now) {
  if (device.works || device.is_loading || stopping_) {
    return;
  }
  if (now < device.retry_at) {
    return look_again_by(device.retry_at);
  }
  // A runtime may let only one model have the device.
  if (count_workers(device, Worker::Phase::retired) > 0 ||
      count_workers(device, Worker::Phase::hung) >= kMostHungCalls) {
    return;
  }
  if (device.loader.joinable()) {
    device.loader.join();
  }
  const std::optional error = error_of([&] {
    device.loader = std::thread([state = shared_from_this(), &device] { state->retry(device); });
  });
  device.is_loading = !error;
  if (error) {
    device.leave_service(*error);
    look_again_by(device.retry_at);
  }
}

void State::retry(Device& device) {
  Warmed warmed;
  std::optional error = error_of([&] {
    // The model's own warnings would come again at each try.
    const WarningLog quiet(true);
    warmed = device.reload();
  });
  Lock lock(mutex_);
  if (!error && !stopping_) {
    error = error_of([&] { employ(device, std::move(warmed)); });
  }
  if (stopping_) {
    lock.unlock();
    warmed.streams.clear();
    warmed.recipe.reset();
    lock.lock();
  } else if (error) {
    if (error->code() == ErrorCode::bad_model && device.status.fault != error->what()) {
      warn_later(fmt::format("{} stays out of service: {}", device.title(), error->what()));
    }
    device.fail_retry(*error);
  } else {
    warn_later(fmt::format("{} ({} on {}) is back in service", device.title(),
                           device.status.backend, device.status.device));
    dispatch();
    send_answers(lock);
  }
  device.is_loading = false;
  look_again_by(Clock::now());
  changed_.notify_all();
}

}  // namespace foveal::engine
