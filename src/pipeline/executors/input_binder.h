#pragma once

#include <span>

#include "pipeline/executors/executor.h"

namespace foveal {

/// The frames of one call of the model.
struct Batch {
  std::span<const FramePart> parts;
  /// The size that they all give.
  Size tensor;
  /// One of each for each part. The image's binder fills the geometries, and binders note their
  /// times.
  std::span<Geometry> geometries;
  std::span<Result> results;
  Stopwatch& stopwatch;
  /// A trace needs each stage to have ended before the next begins.
  bool is_traced = false;
};

/// Fills one input of a model.
class InputBinder {
 public:
  InputBinder() = default;
  InputBinder(const InputBinder&) = delete;
  InputBinder& operator=(const InputBinder&) = delete;
  virtual ~InputBinder() = default;

  virtual void bind(const Batch& batch) = 0;
  /// For a made-up frame with the pattern of each seed, of which 0 is blank.
  virtual void bind_test_frames(std::span<const unsigned> seeds,
                                std::span<Geometry> geometries) = 0;
  /// For one frame that gives a tensor of this size, and only zeros.
  virtual void bind_zeros(Size tensor) = 0;
  /// Throws if a device of its own fails.
  virtual void check_health() {}
};

}  // namespace foveal
