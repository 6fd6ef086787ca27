#pragma once

#include "engine/job.h"

namespace foveal {

/// Saves the frames that a verdict rejects, with their results, under a disk quota.
class Rejects {
 public:
  /// Does nothing for a recipe that asks for none to be saved.
  explicit Rejects(const Settings& settings);

  /// Any worker may call it, with each outcome that came from a frame. It returns quickly and does
  /// not throw.
  void consider(const Source& source, const Frame& frame, const Outcome& outcome);
};

}  // namespace foveal
