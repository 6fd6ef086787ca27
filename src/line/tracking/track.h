#pragma once

#include <cstdint>

#include "line/tracking/motion.h"

namespace foveal::tracking {

/// One box of a frame.
struct Sighting {
  Box box;
  float score = 1;
  int class_id = 0;
};

struct Track {
  /// Each has its own from its first box, also one that never gets an id.
  std::int64_t key;
  Motion motion;
  Sighting last;
  double last_time;
  std::int64_t id = 0;
  std::int64_t hits = 1;
  /// The frames since it was last seen.
  int misses = 0;
  /// Its second box lay far from its first, so it takes a third to bear out that speed.
  bool has_leapt = false;
};

}  // namespace foveal::tracking
