#include "engine/forecast.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace foveal::engine {

void Costs::add(std::size_t frames, double ms) {
  estimates_.resize(std::max(estimates_.size(), frames));
  Estimate& estimate = estimates_[frames - 1];
  // The weights with which TCP follows a round trip's time.
  if (estimate.mean == 0) {
    estimate = {ms, ms / 4};
  }
  estimate.deviation += (std::abs(ms - estimate.mean) - estimate.deviation) / 4;
  estimate.mean += (ms - estimate.mean) / 8;
  estimate.best = std::min(estimate.best, ms);
}

void Costs::reset_estimate() {
  for (Estimate& estimate : estimates_) {
    estimate.mean = std::min(estimate.mean, estimate.best);
  }
}

double Costs::expect(std::size_t frames, double caution) const {
  for (std::size_t away = 0; away < std::max(frames, estimates_.size()); ++away) {
    for (const std::size_t size : {frames + away, frames - away}) {
      if (size - 1 < estimates_.size() && estimates_[size - 1].mean > 0) {
        const Estimate& known = estimates_[size - 1];
        return (known.mean + caution * known.deviation) * frames / size;
      }
    }
  }
  return 0;
}

Booking book(std::span<Lane> lanes, std::size_t frames, double caution) {
  const auto booking_on = [&](std::size_t index) {
    const Lane& lane = lanes[index];
    const std::size_t taken = std::min(frames, lane.batch);
    return Booking{index, taken, lane.idle, lane.free_in_ms + lane.costs->expect(taken, caution)};
  };
  const auto rank = [](const Booking& one) { return std::pair(one.done_in_ms, !one.starts_now); };
  Booking best = booking_on(0);
  for (std::size_t index = 1; index < lanes.size(); ++index) {
    best = std::ranges::min(best, booking_on(index), {}, rank);
  }
  lanes[best.lane].idle = false;
  lanes[best.lane].free_in_ms = best.done_in_ms;
  return best;
}

}  // namespace foveal::engine
