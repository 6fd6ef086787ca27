#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/scheduler.h"

namespace foveal {

/// A Scheduler for a run of frames, which delivers them in the order of submission, on a thread of
/// its own. Memory is bounded by a few frames and results for each worker.
///
/// A job waits for room, and has no deadline. One whose `when_full` is `drop_oldest` is a live
/// frame instead: it has the recipe's deadline, and where there is no room it is dropped.
class OrderedEngine {
 public:
  OrderedEngine(const Recipe& recipe, int most_streams, Duty duty = Duty::measure,
                const ModelLoader& load = load_model);
  OrderedEngine(const OrderedEngine&) = delete;
  OrderedEngine& operator=(const OrderedEngine&) = delete;
  /// Delivers what is left.
  ~OrderedEngine();

  // These are as in Scheduler.
  [[nodiscard]] const Description& description() const { return scheduler_.description(); }
  [[nodiscard]] const LoadedRecipe& recipe() const { return scheduler_.recipe(); }
  [[nodiscard]] std::size_t batch() const { return description().batch; }
  [[nodiscard]] EngineStatus status() const { return scheduler_.status(); }
  void record(std::vector<std::vector<Span>>& spans) { scheduler_.record(spans); }

  /// Any thread may call it. It accepts the job unless the engine is closed.
  void submit(Job job);
  /// As `submit`, for a report that has no frame and is to be made in its turn.
  void post(std::function<void()> report);
  /// Waits until all is delivered, and no reject unwritten.
  void drain();
  /// From now on nothing is accepted, nor is what waits for room.
  void close();

 private:
  struct Slot {
    std::function<void(Outcome)> deliver;
    std::optional<Outcome> outcome;
  };

  /// Waits until the slots that take room are fewer than `most`. Null once it is closed.
  Slot* take_slot(std::function<void(Outcome)> deliver, std::size_t most,
                  std::unique_lock<std::mutex>& lock);
  void settle(Slot& slot, Outcome outcome);
  void keep_delivering();

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_outcome_;
  /// The undelivered jobs, oldest first. A deque's elements stay where they are.
  std::deque<Slot> slots_;
  /// How many of them were dropped, and so take no room.
  std::size_t dropped_ = 0;
  bool is_closed_ = false;
  Scheduler scheduler_;
  std::size_t room_;
  std::thread deliverer_;
};

}  // namespace foveal
