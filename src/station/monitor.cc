#include "station/monitor.h"

#include <utility>

namespace foveal::station {

void Monitor::expect(const std::optional<health::Baseline>& baseline, Rect region) {
  const std::scoped_lock lock(mutex_);
  watch_.set_baseline(baseline);
  new_region_ = region;
}

void Monitor::see(Sight sight, bool is_in_doubt) {
  std::unique_lock lock(mutex_);
  if (const std::optional region = std::exchange(new_region_, std::nullopt)) {
    gauge_ = health::Gauge(*region);
  }
  lock.unlock();
  const health::Look look = gauge_.measure(sight.frame.pixels);
  lock.lock();
  watch_.add_frame(look);
  if (const Result& result = sight.result; !is_in_doubt) {
    watch_.add_result(result.verdict && !result.verdict->ok, health::score_of(result));
  }
  lock.unlock();
  preview_.show(std::move(sight));
}

std::vector<health::Alarm> Monitor::alarms() const {
  const std::scoped_lock lock(mutex_);
  return watch_.alarms();
}

}  // namespace foveal::station
