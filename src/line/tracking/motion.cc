#include "line/tracking/motion.h"

#include <algorithm>
#include <cmath>

namespace foveal::tracking {
namespace {

// Standard deviations, in units of an object's scale: of a box's centre, of a new object's speed,
// and of how much a speed changes in a second.
constexpr double kBoxNoise = 0.1;
constexpr double kNewSpeed = 2;
constexpr double kSpeedChange = 0.5;
/// Beyond so many deviations, an error is no noise, and the speed has changed.
constexpr double kSurprise = 4;
/// The same while the speed is little more than a guess.
constexpr double kFirstSurprise = 1.5;
/// The weight of each box in an object's size.
constexpr double kSizeGain = 0.3;

double squared(double value) { return value * value; }

std::array<double, 2> span_of(const Box& box, std::size_t axis) {
  return axis == 0 ? std::array<double, 2>{box.x1, box.x2} : std::array<double, 2>{box.y1, box.y2};
}

}  // namespace

Cuts cuts_of(const Box& box, const Box& view) {
  // A detector's box of a cut object ends near the edge, and seldom on it.
  const float near = 1 + std::max(box.x2 - box.x1, box.y2 - box.y1) / 50;
  if (view == Box{}) {
    return {};
  }
  return {{{box.x1<view.x1 + near, box.x2> view.x2 - near},
           {box.y1<view.y1 + near, box.y2> view.y2 - near}}};
}

int Motion::Axis::guide(std::array<bool, 2> cut) const {
  if (cut[0] != cut[1]) {
    return cut[0] ? 1 : -1;
  }
  return cut[0] ? 0 : -unseen;
}

double Motion::Axis::error(double low, double high, std::array<bool, 2> cut) const {
  return (low + high) / 2 - centre + guide(cut) * (high - low - size) / 2;
}

void Motion::Axis::resize(double length, std::array<bool, 2> cut) {
  double growth = std::max(length - size, 0.0);
  const int side = guide(cut);
  if (!cut[0] && !cut[1]) {
    growth = (unseen != 0 ? 1 : kSizeGain) * (length - size);
    unseen = 0;
  }
  size += growth;
  centre -= side * growth / 2;
}

Motion::Motion(const Box& box, const Box& view, Vertex usual, Vertex velocity) {
  const Cuts cuts = cuts_of(box, view);
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const auto [low, high] = span_of(box, i);
    Axis& axis = axes_[i] = {.centre = (low + high) / 2,
                             .speed = i == 0 ? velocity.x : velocity.y,
                             .size = high - low,
                             .unseen = -Axis().guide(cuts[i])};
    if (axis.unseen != 0) {
      axis.resize(i == 0 ? usual.x : usual.y, cuts[i]);
    }
  }
  for (Axis& axis : axes_) {
    axis.of_centre = squared(kBoxNoise * scale());
    axis.of_speed = squared(kNewSpeed * scale());
  }
}

double Motion::scale() const {
  const auto [x, y] = size();
  return std::max(axes_[0].unseen != 0 || axes_[1].unseen != 0 ? std::max(x, y) : std::sqrt(x * y),
                  1.0);
}

void Motion::advance(double seconds) {
  const double drift = squared(kSpeedChange * scale()) * seconds;
  for (Axis& axis : axes_) {
    axis.centre += axis.speed * seconds;
    axis.of_centre += seconds * (2 * axis.of_both + seconds * (axis.of_speed + drift / 3));
    axis.of_both += seconds * (axis.of_speed + drift / 2);
    axis.of_speed += drift;
  }
}

void Motion::correct(const Box& box, const Box& view, double seconds) {
  const Cuts cuts = cuts_of(box, view);
  const double noise = squared(kBoxNoise * scale());
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = axes_[i];
    const auto [low, high] = span_of(box, i);
    const double error = axis.error(low, high, cuts[i]);
    const bool is_guess = axis.of_speed > squared(kNewSpeed * scale()) / 2;
    // As in OC-SORT, the way from the last box to this one then counts for more than the past.
    if (squared(error / (is_guess ? kFirstSurprise : kSurprise)) > axis.of_centre + noise &&
        seconds > 0) {
      axis.of_centre += squared(error);
      axis.of_both += squared(error) / seconds;
      axis.of_speed += squared(error / seconds);
    }
    const double total = axis.of_centre + noise;
    axis.centre += axis.of_centre / total * error;
    axis.speed += axis.of_both / total * error;
    axis.of_speed -= squared(axis.of_both) / total;
    axis.of_both *= noise / total;
    axis.of_centre *= noise / total;
    axis.resize(high - low, cuts[i]);
  }
}

void Motion::push(Vertex shift, double seconds) {
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const double length = i == 0 ? shift.x : shift.y;
    axes_[i].centre += length;
    axes_[i].speed += seconds > 0 ? length / seconds : 0;
  }
}

Box Motion::box(const Box& view, Vertex shift) const {
  std::array<std::array<float, 2>, 2> spans{};
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const double centre = axis.centre + (i == 0 ? shift.x : shift.y);
    double low = centre - axis.size / 2;
    double high = centre + axis.size / 2;
    // Until its other side is seen, it is taken to be at least about as long as it is wide.
    const double more = axis.unseen != 0 ? std::max(axes_[1 - i].size - axis.size, 0.0) : 0;
    (axis.unseen < 0 ? low : high) += axis.unseen * more;
    if (const auto [first, last] = span_of(view, i); view != Box{}) {
      low = std::clamp(low, first, last);
      high = std::clamp(high, first, last);
    }
    spans[i] = {static_cast<float>(low), static_cast<float>(high)};
  }
  return {spans[0][0], spans[1][0], spans[0][1], spans[1][1]};
}

Vertex Motion::shift_to(const Box& box, const Box& view) const {
  const Cuts cuts = cuts_of(box, view);
  return {axes_[0].error(box.x1, box.x2, cuts[0]), axes_[1].error(box.y1, box.y2, cuts[1])};
}

}  // namespace foveal::tracking
