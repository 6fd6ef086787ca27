#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "core/stopwatch.h"

namespace foveal {

/// Delivers the answers of each sequence in the order of submission. No sequence waits for another.
/// A delivery may be slow, so it runs on a thread of this class.
class ReorderBuffer {
 public:
  using Delivery = std::function<void()>;

  struct Sequence;

  /// One request's place in its sequence.
  struct Slot {
    Sequence* sequence;
    bool takes_room = true;
    Delivery delivery;
  };

  struct Sequence {
    std::string name;
    /// Those whose turn has not come, oldest first. A deque's elements stay where they are.
    std::deque<Slot> slots;
    /// Of the undelivered: those that may hold a frame or a result, and those with only an error.
    std::size_t large = 0;
    std::size_t small = 0;
  };

  struct Reservation {
    /// Null once it is closed.
    Slot* slot = nullptr;
    /// The sequence's earlier requests hold all the memory that they may, so this one must not run.
    bool is_backed_up = false;
  };

  enum class Admission {
    wait,     ///< Waits until the sequence has fewer than `room` undelivered, or until it is due.
    live,     ///< Waits only behind a great many errors.
    at_once,  ///< Never waits.
    last,     ///< Never waits, and is let in after `close` too.
  };

  /// A sequence that does not wait may have `live_room` undelivered.
  ReorderBuffer(std::size_t room, std::size_t live_room) : room_(room), live_room_(live_room) {}
  ReorderBuffer(const ReorderBuffer&) = delete;
  ReorderBuffer& operator=(const ReorderBuffer&) = delete;
  /// All must have been delivered.
  ~ReorderBuffer();

  Reservation reserve(const std::string& sequence, Admission admission, Clock::time_point due);
  /// Runs `delivery` after those of all earlier slots. It never waits.
  void fill(Slot& slot, bool takes_room, Delivery delivery);

  /// From now on no slot is reserved, not even for a caller that already waits.
  void close();

 private:
  void keep_delivering();

  const std::size_t room_;
  const std::size_t live_room_;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_delivery_;
  /// Those that have anything undelivered.
  std::map<std::string, Sequence> sequences_;
  std::deque<Slot> deliveries_;
  bool is_closed_ = false;
  bool is_ending_ = false;
  /// It starts with the first slot.
  std::thread deliverer_;
};

}  // namespace foveal
