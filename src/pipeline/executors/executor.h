#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/stopwatch.h"
#include "pipeline/executors/cutter.h"
#include "pipeline/loaded_model.h"

namespace foveal {

/// The pixels of one frame, or of a box in them.
struct FramePart {
  FramePart(const ImageView& frame) : pixels(frame), full_size(frame.size()) {}
  FramePart(const Frame& frame)
      : pixels(frame.pixels),
        full_size(frame.full_size),
        excerpt_of(frame.is_excerpt ? frame.decode_full : nullptr) {}

  ImageView pixels;
  /// As in a Frame.
  Size full_size;
  /// Set where `pixels` is an excerpt. It decodes the whole image.
  std::function<Image()> excerpt_of;
  /// Takes the place of the recipe's region.
  std::optional<Box> box;
  /// The same, for a box that is cut out upright first.
  std::optional<TurnedBox> turned;
  /// The share of its size by which either box was grown on every side.
  float margin = 0;
  /// Set for a tile, whose result is given as if the box were a frame: the pixels of that frame
  /// whose classes this tile decides.
  std::optional<Rect> tile_core;
};

/// Takes frames to their results, which have no verdict yet. It is for one thread at a time.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Takes up to `verified_batch_size()` parts. A result's times are its share of its batch's.
  virtual std::vector<Result> run(std::span<const FramePart> parts) = 0;
  Result run_one(const FramePart& part) { return std::move(run({&part, 1}).front()); }
  /// Takes the model's own inputs to copies of all its outputs.
  virtual Result run_tensors(std::span<const NamedTensor> inputs) = 0;

  /// The recipe's `run.batch` as far as the model takes it, if test frames give the same outputs
  /// together as alone. Otherwise 1, with a warning.
  virtual std::size_t verified_batch_size() = 0;

  /// Runs a blank frame of a size that has worked, and throws if the device fails.
  virtual void check_health() = 0;
  /// Whether the warm-up gave numbers that decode. If so, a health check must too.
  [[nodiscard]] virtual bool decodes_blank() const = 0;
  /// Counts the beginning and the end of each call of the runtime, so it is odd during one. Any
  /// thread may ask.
  [[nodiscard]] virtual std::uint64_t heartbeat() const = 0;

  /// From now on, notes each stage in `spans`, which must outlive this.
  virtual void trace(std::vector<Span>* spans) = 0;
  /// As in a Session.
  virtual std::vector<PlacedNode> operator_times() = 0;
};

struct ExecutorOptions {
  /// `run.warmup` times, which also shows whether the decoder fits the model.
  bool warms_up = true;
  /// Whether a frame's tiles run together, in batches of `run.batch`.
  bool batches_tiles = true;
};

/// The one that the recipe calls for. `loaded` must outlive it.
std::unique_ptr<Executor> make_executor(const LoadedModel& loaded,
                                        const ExecutorOptions& options = {});

/// Runs any number of parts, `batch` at a time.
std::vector<Result> run_in_batches(Executor& executor, std::span<const FramePart> parts,
                                   std::size_t batch);

}  // namespace foveal
