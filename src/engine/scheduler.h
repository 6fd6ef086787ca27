#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/callback_guard.h"
#include "engine/job.h"
#include "line/loaded_recipe.h"

namespace foveal {

namespace engine {
class SchedulerImpl;
}

enum class EngineMode {
  /// Stays on the first device that loads, so that all figures are of one, and saves no rejects.
  measurement,
  /// Fails over, splits the load, watches for hangs, and saves rejects.
  production,
};

/// A bounded queue in front of the workers of each replica. Any thread may call it.
///
/// Each worker takes a frame from its bytes to its result, so one reads while another infers, a
/// frame stays in one core's cache, and no stage can starve.
class Scheduler {
 public:
  /// `max_streams` is as for an Engine.
  Scheduler(const Recipe& recipe, EngineMode mode, int max_streams, const ModelLoader& load);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Completes what is left. A call that has hung is left behind, with all that it uses.
  ~Scheduler();

  /// Of the first replica that loaded.
  [[nodiscard]] const Description& description() const;
  [[nodiscard]] const std::shared_ptr<const TrackPlan>& tracks() const;
  [[nodiscard]] const QueueOptions& queue() const;
  /// Only for a measurement, since a device that fails must be free to let go of its model.
  [[nodiscard]] const LoadedRecipe& recipe() const;

  /// From now on, notes each worker's stages in a list of `spans`, which must outlive this. No job
  /// may be unanswered.
  void trace(std::vector<std::vector<Span>>& spans);

  /// Throws `busy`, or accepts the job.
  void submit(Job job);
  /// `drain` waits for as long as this lives. It is for work that goes on after its job is done.
  [[nodiscard]] std::shared_ptr<void> defer_drain();
  /// A job's `done` runs under it, and so must whatever else calls the user's functions.
  [[nodiscard]] const CallbackGuard& callbacks() const;

  /// Waits until nothing is unanswered. Meanwhile no job waits for its batch to fill.
  void drain();
  /// Starts the jobs that wait now for their batches to fill.
  void flush();

  /// It knows nothing of rejects.
  [[nodiscard]] EngineStatus status() const;

 private:
  std::shared_ptr<engine::SchedulerImpl> impl_;
};

}  // namespace foveal
