#pragma once

#include <array>

#include "foveal/image.h"
#include "ops/regions/polygon.h"

namespace foveal::tracking {

using ops::Vertex;

/// Which sides of a box lie on the edge of the view, so that its object may go on beyond them:
/// the low and the high one for x, and for y. An empty view has no edge.
using Cuts = std::array<std::array<bool, 2>, 2>;
Cuts cuts_of(const Box& box, const Box& view);
inline bool is_whole(const Box& box, const Box& view) { return cuts_of(box, view) == Cuts{}; }

/// A Kalman filter of an object's place and speed, in pixels and seconds. A box that the view cuts
/// moves with its free side.
class Motion {
 public:
  /// `usual` is the size of a whole object, or zero.
  Motion(const Box& box, const Box& view, Vertex usual, Vertex velocity);

  void advance(double seconds);
  /// `seconds` have passed since it was last seen.
  void correct(const Box& box, const Box& view, double seconds);
  /// Learns that it has moved this much further in so many seconds.
  void push(Vertex shift, double seconds);

  /// Where it is expected, cut to the view.
  [[nodiscard]] Box box(const Box& view, Vertex shift = {}) const;
  /// How far it must move to be at `box`.
  [[nodiscard]] Vertex shift_to(const Box& box, const Box& view) const;
  [[nodiscard]] Vertex velocity() const { return {axes_[0].speed, axes_[1].speed}; }
  [[nodiscard]] Vertex size() const { return {axes_[0].size, axes_[1].size}; }
  /// The unit of its noise.
  [[nodiscard]] double scale() const;

 private:
  struct Axis {
    double centre = 0;
    double speed = 0;
    double size = 0;
    /// The covariance of the centre and the speed.
    double of_centre = 0;
    double of_both = 0;
    double of_speed = 0;
    /// The side that has not been seen yet, as -1 or 1, or else 0.
    int unseen = 0;

    /// The side of a span to go by, in the same way.
    [[nodiscard]] int guide(std::array<bool, 2> cut) const;
    [[nodiscard]] double error(double low, double high, std::array<bool, 2> cut) const;
    void resize(double length, std::array<bool, 2> cut);
  };

  std::array<Axis, 2> axes_;
};

}  // namespace foveal::tracking
