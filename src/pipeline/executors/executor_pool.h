#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "pipeline/executors/executor.h"

namespace foveal {

/// Lends each caller an executor, of which it makes no more than a limit. Any thread may call it.
class ExecutorPool {
 public:
  using Loan = std::unique_ptr<Executor, std::function<void(Executor*)>>;

  /// `loaded` must outlive it.
  ExecutorPool(const LoadedModel& loaded, int most) : loaded_(loaded), available_(most) {}

  /// Waits while all are in use.
  Loan borrow() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return available_ > 0; });
    --available_;
    std::unique_ptr<Executor> executor;
    if (!idle_.empty()) {
      executor = std::move(idle_.back());
      idle_.pop_back();
    }
    lock.unlock();
    try {
      return {(executor ? std::move(executor) : make_executor(loaded_)).release(),
              [this](Executor* used) { give_back(used); }};
    } catch (...) {
      give_back(nullptr);
      throw;
    }
  }

 private:
  void give_back(Executor* executor) {
    const std::scoped_lock lock(mutex_);
    if (executor != nullptr) {
      idle_.emplace_back(executor);
    }
    ++available_;
    returned_.notify_one();
  }

  const LoadedModel& loaded_;
  std::mutex mutex_;
  std::condition_variable returned_;
  int available_;
  std::vector<std::unique_ptr<Executor>> idle_;
};

}  // namespace foveal
