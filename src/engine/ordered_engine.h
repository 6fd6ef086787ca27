#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "engine/scheduler.h"

namespace foveal {

/// A Scheduler for a run of frames, which delivers them in the order of submission and never two at
/// a time. Memory is bounded by a few frames and results for each worker.
///
/// A job waits for room, and has no deadline. One whose `when_full` is `drop_oldest` is a live
/// frame instead: it has the recipe's deadline, and `submit` waits only if delivery is held up.
class OrderedEngine {
 public:
  OrderedEngine(const Recipe& recipe, int most_streams, Duty duty = Duty::measure,
                const ModelLoader& load = load_model);

  // These are as in Scheduler.
  [[nodiscard]] const Description& description() const { return scheduler_.description(); }
  [[nodiscard]] const LoadedRecipe& recipe() const { return scheduler_.recipe(); }
  [[nodiscard]] std::size_t batch() const { return description().batch; }
  [[nodiscard]] EngineStatus status() const { return scheduler_.status(); }
  void record(std::vector<std::vector<Span>>& spans) { scheduler_.record(spans); }
  void drain() { scheduler_.drain(); }

  /// Any thread may call it. It always accepts the job.
  void submit(Job job);

 private:
  struct Slot {
    std::function<void(Outcome)> deliver;
    std::optional<Outcome> outcome;
  };

  void settle(Slot& slot, Outcome outcome);

  std::mutex mutex_;
  std::condition_variable has_room_;
  /// The undelivered jobs, oldest first. A deque's elements stay where they are.
  std::deque<Slot> slots_;
  /// How many of them were dropped, and so take no room.
  std::size_t dropped_ = 0;
  bool delivering_ = false;
  /// Last, so that it delivers what is left while the rest lives.
  Scheduler scheduler_;
  std::size_t room_;
};

}  // namespace foveal
