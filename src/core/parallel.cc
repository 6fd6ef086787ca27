#include "core/parallel.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <new>
#include <thread>

#include "core/cpus.h"

namespace foveal::detail {
namespace {

class Pool {
 public:
  /// Returns false, having done nothing, if another caller has the pool.
  bool try_run(int count, void (*call)(const void*, int), const void* task) {
    std::unique_lock lock(mutex_);
    if (call_ != nullptr) {
      return false;
    }
    for (; helpers_ < count - 1; ++helpers_) {
      std::thread([this, home = mask_of(big_cpus())] { help(home); }).detach();
    }
    call_ = call;
    task_ = task;
    pinned_ = Pinning::current();
    unclaimed_ = unfinished_ = count;
    for (int i = 1; i < count; ++i) {
      work_.notify_one();
    }
    drain(lock);
    done_.wait(lock, [this] { return unfinished_ == 0; });
    call_ = nullptr;
    return true;
  }

 private:
  void drain(std::unique_lock<std::mutex>& lock) {
    while (unclaimed_ > 0) {
      const int index = --unclaimed_;
      lock.unlock();
      call_(task_, index);
      lock.lock();
      if (--unfinished_ == 0) {
        done_.notify_one();
      }
    }
  }

  /// `home` is where it works for a caller that is not pinned. It allocates nothing, since it may
  /// first run during a later call.
  [[noreturn]] void help(const CpuMask& home) {
    pthread_setname_np(pthread_self(), "foveal-helper");
    CpuMask mine = affinity();
    std::unique_lock lock(mutex_);
    for (;;) {
      work_.wait(lock, [this] { return unclaimed_ > 0; });
      if (const CpuMask& wanted = pinned_ != nullptr ? *pinned_ : home;
          !is_same_mask(wanted, mine)) {
        mine = wanted;
        keep_to(mine);
      }
      drain(lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  void (*call_)(const void*, int) = nullptr;
  const void* task_ = nullptr;
  const CpuMask* pinned_ = nullptr;
  int helpers_ = 0;
  int unclaimed_ = 0;
  int unfinished_ = 0;
};

/// Never destroyed, so that its threads need no shutdown. A forked child has none of them, and
/// starts over.
Pool& pool() {
  static Pool* const instance = [] {
    auto* created = new Pool;
    pthread_atfork(nullptr, nullptr, [] { new (&pool()) Pool; });
    return created;
  }();
  return *instance;
}

}  // namespace

void parallel_for(int count, void (*call)(const void*, int), const void* task) {
  if (!pool().try_run(count, call, task)) {
    for (int i = 0; i < count; ++i) {
      call(task, i);
    }
  }
}

}  // namespace foveal::detail
