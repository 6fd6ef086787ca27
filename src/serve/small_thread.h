#pragma once

#include <pthread.h>

#include <functional>
#include <system_error>

namespace foveal::serve {

/// A thread with a small stack. Under `ulimit -v` or systemd's LimitDATA, the usual 8 MB for each
/// connection would leave no memory for their requests.
class SmallThread {
 public:
  /// `work` must not throw.
  explicit SmallThread(std::function<void()> work) : work_(std::move(work)) {
    constexpr std::size_t kStackBytes = 1 << 20;
    const auto run = [](void* self) -> void* {
      static_cast<SmallThread*>(self)->work_();
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    const int error = pthread_create(&thread_, &attributes, run, this);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
      throw std::system_error(error, std::generic_category());
    }
  }
  SmallThread(const SmallThread&) = delete;
  SmallThread& operator=(const SmallThread&) = delete;
  ~SmallThread() { pthread_join(thread_, nullptr); }

 private:
  std::function<void()> work_;
  pthread_t thread_{};
};

}  // namespace foveal::serve
