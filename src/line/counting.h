#pragma once

// How a track's way adds to the totals of a line or a zone.

#include <optional>
#include <utility>

#include "line/track_keys.h"

namespace foveal {

/// One track's way past one counter. Its centre changes sides only once it is clear of the outline
/// by a share of its own size, so a box that flickers or stops there counts once at most.
class Passage {
 public:
  /// `counter` must outlive it.
  explicit Passage(const CountOptions& counter) : counter_(&counter) {}

  void move_to(const Box& box);
  /// `has_left` the view, as against being lost within it.
  void end(bool has_left);

  /// Those since the last call.
  Crossings take() { return std::exchange(crossings_, {}); }

 private:
  void step_to(ops::Vertex place, double clearance);
  void settle(bool is_in);

  const CountOptions* counter_;
  std::optional<ops::Vertex> place_;
  /// How far that is on the side of in.
  double depth_ = 0;
  bool is_in_ = false;
  /// When it last met the line, that was between the line's ends.
  bool has_met_ = true;
  Crossings crossings_;
};

}  // namespace foveal
