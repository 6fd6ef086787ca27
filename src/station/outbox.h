#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace foveal::station {

/// Does what can wait until after a verdict, in order and on a thread of its own.
class Outbox {
 public:
  Outbox() : thread_(&Outbox::keep_working, this) {}
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  /// Does what is left.
  ~Outbox();

  /// Returns false, and drops it, if `most` wait already.
  bool post(std::function<void()> work, std::size_t most);

  /// Both count the one in hand.
  [[nodiscard]] std::size_t waiting() const;
  void await_fewer_than(std::size_t count);

 private:
  void keep_working();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> work_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace foveal::station
