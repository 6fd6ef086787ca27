#include "station/outbox.h"

#include <utility>

#include "core/errors.h"
#include "core/fail.h"

namespace foveal::station {

Outbox::~Outbox() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

bool Outbox::post(std::function<void()> work, std::size_t most) {
  const std::scoped_lock lock(mutex_);
  if (work_.size() >= most) {
    return false;
  }
  work_.push_back(std::move(work));
  changed_.notify_all();
  return true;
}

std::size_t Outbox::waiting() const {
  const std::scoped_lock lock(mutex_);
  return work_.size();
}

void Outbox::await_fewer_than(std::size_t count) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return work_.size() < count; });
}

void Outbox::keep_working() {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, [this] { return is_ending_ || !work_.empty(); }), !work_.empty()) {
    std::function<void()> first = std::move(work_.front());
    lock.unlock();
    if (const std::optional error = error_of(std::exchange(first, nullptr))) {
      warn_once("outbox", error->what());
    }
    lock.lock();
    work_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace foveal::station
