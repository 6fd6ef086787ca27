#pragma once

// Where waiting frames will finish first, from what each device has taken so far.

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace foveal::engine {

/// What batches of each size have lately taken on one device, in milliseconds.
class Costs {
 public:
  void add(std::size_t frames, double ms);
  /// Assumes the best that was ever seen. A device that lost its work by being slow for a while
  /// would otherwise never get the chance to correct that.
  void reset_estimate();

  /// The mean and `caution` deviations, scaled from the nearest size that has run; 0 if none has.
  [[nodiscard]] double expect(std::size_t frames, double caution = 0) const;

 private:
  struct Estimate {
    double mean = 0;
    double deviation = 0;
    double best = std::numeric_limits<double>::infinity();
  };

  /// By the batch's size, from 1.
  std::vector<Estimate> estimates_;
};

/// One worker, as the forecast sees it.
struct Lane {
  const Costs* costs = nullptr;
  std::size_t batch = 1;
  /// It has no work, and none is booked.
  bool idle = true;
  double free_in_ms = 0;
  double batch_delay_ms = 0;
};

struct Booking {
  std::size_t lane = 0;
  std::size_t frames = 0;
  /// The lane was idle.
  bool starts_now = false;
  double done_in_ms = 0;
};

/// Gives up to `frames` to the lane that will finish them first. There must be a lane.
Booking book(std::span<Lane> lanes, std::size_t frames, double caution = 0);

}  // namespace foveal::engine
