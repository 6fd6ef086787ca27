#pragma once

#include <memory>

#include "engine/job.h"

namespace foveal {

/// Saves the frames that a verdict rejects, with their results, under a disk quota. A thread of its
/// own encodes and writes them, and a disk that fails brings only warnings.
class Rejects {
 public:
  /// Does nothing for a recipe that asks for none to be saved. Throws if there can be no such
  /// folder.
  explicit Rejects(const Settings& settings);
  Rejects(const Rejects&) = delete;
  Rejects& operator=(const Rejects&) = delete;
  /// Writes what is left.
  ~Rejects();

  /// Any worker may call it, with each outcome that came from a frame. It copies the pixels that it
  /// keeps, waits only as `rejects.when_slow` says, and does not throw.
  void consider(const Source& source, const Frame& frame, const Outcome& outcome);

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace foveal
