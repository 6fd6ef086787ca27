#pragma once

#include <climits>
#include <memory>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "engine/job.h"
#include "pipeline/loaded.h"

namespace foveal {

namespace engine {
class State;
}

enum class Duty {
  /// Stays on the first device that loads, so that all figures are of one, and saves nothing.
  measure,
  /// Fails over, splits the load, watches for hangs, and saves rejected frames.
  produce,
};

/// The first device that loaded, in terms that outlast it.
struct Description {
  Settings settings;
  ModelInfo model;
  std::string backend;
  std::string device;
  /// The most frames that run as one: `run.batch`, if the model has proved fit for it.
  std::size_t batch = 1;
};

/// The one scheduler: a bounded queue in front of the workers of each device. It keeps the promises
/// of the public Engine, and any thread may call it.
///
/// Each worker takes a frame from file to result, so one reads while another infers, a frame stays
/// in one core's cache, and no stage can starve.
class Scheduler {
 public:
  /// With fewer `most_streams` than threads, the spare threads work within each frame.
  Scheduler(const Recipe& recipe, Duty duty, int most_streams = INT_MAX,
            const ModelLoader& load = load_model);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Answers what is left. A call that has hung is left behind, with all that it uses.
  ~Scheduler();

  [[nodiscard]] const Description& description() const;
  /// Only for Duty::measure, since a device that fails must be free to let go of its model.
  [[nodiscard]] const LoadedRecipe& recipe() const;
  /// From now on, notes each stream's stages in a list of `spans`, which must outlive this. No job
  /// may be unanswered.
  void record(std::vector<std::vector<Span>>& spans);

  /// Throws `busy`, or accepts the job.
  void submit(Job job);
  /// Waits until no job is unanswered and no reject unwritten. Meanwhile none waits for its batch
  /// to fill.
  void drain();
  /// Waits only for the rejects.
  void await_rejects();
  /// Starts the jobs that wait now for their batches to fill.
  void flush();

  [[nodiscard]] EngineStatus status() const;
  /// As in the status, but whatever becomes of rejects.
  [[nodiscard]] Health device_health() const;

  /// If any scheduler has, its runtime's exit handlers may wait for ever.
  static bool has_left_a_call_behind();

 private:
  std::shared_ptr<engine::State> state_;
};

}  // namespace foveal
