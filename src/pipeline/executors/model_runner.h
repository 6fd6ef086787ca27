#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/executors/input_binder.h"
#include "pipeline/executors/watched_session.h"

namespace foveal {

/// The seeds of a batch that is one blank frame.
inline constexpr std::array kBlankFrame{0U};

/// One session of a model, with a binder for each input: from frames to output tensors. Those are
/// valid until its next run.
class ModelRunner {
 public:
  /// It opens a session unless `spare` is one. The other arguments must outlive it.
  ModelRunner(const Model& model, const Resolved& resolved, std::unique_ptr<Session> spare);

  /// The parts must all give `tensor`. It notes the times of binding in `results`.
  std::span<const TensorView> run(std::span<const FramePart> parts, Size tensor,
                                  std::span<Result> results, Stopwatch& stopwatch, bool is_traced);
  /// One part, untimed. It gives that image's share of the outputs.
  std::span<const TensorView> run_one(const FramePart& part);
  /// Made-up frames with the pattern of each seed, of which 0 is blank.
  std::span<const TensorView> run_test_frames(std::span<const unsigned> seeds);
  std::span<const TensorView> run_tensors(std::span<const NamedTensor> inputs, Stopwatch& stopwatch,
                                          Timings& ms);
  /// Runs whatever is sure to suit the model, and throws if the device fails.
  void run_known_input();
  void check_binders();

  /// One for each frame of the last run.
  [[nodiscard]] std::span<const Geometry> geometries() const { return geometries_; }
  /// The images of the last run: its frames, or the model's fixed batch.
  [[nodiscard]] std::int64_t rows() const;
  /// One image's share of the last run's outputs. It is valid until the next call.
  std::span<const TensorView> row_of(std::span<const TensorView> outputs, std::size_t row);

  /// Whether a run now would fix a CUDA graph at a shape that the frames may not have.
  [[nodiscard]] bool awaits_shape() const;
  [[nodiscard]] const WatchedSession& session() const { return session_; }
  /// Ends its use. Null if the runs so far have spoilt the session for other frames.
  std::unique_ptr<Session> release_session();

 private:
  const ModelInfo& model_;
  const Resolved& resolved_;
  std::optional<std::int64_t> fixed_batch_;
  WatchedSession session_;
  std::vector<std::unique_ptr<InputBinder>> binders_;
  std::vector<Geometry> geometries_;
  std::vector<TensorView> sliced_;
  /// The last size that the model took from a frame.
  Size working_size_;
};

}  // namespace foveal
