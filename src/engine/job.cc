#include "engine/job.h"

#include "core/fail.h"

namespace foveal {

Deadline Deadline::of(const RequestOptions& request, const QueueOptions& queue,
                      Clock::time_point now) {
  constexpr double kYearInMs = 3.2e10;
  const double ms = request.deadline ? request.deadline->count() : queue.deadline_ms;
  require(ms >= 0, "a deadline must be 0 or more, not {} ms", ms);
  const Clock::time_point start = request.arrived.value_or(now);
  return {start, ms > 0 && ms < kYearInMs ? after(start, ms) : Clock::time_point::max()};
}

Error Deadline::missed(std::string_view where) const {
  return {ErrorCode::timeout,
          fmt::format("the deadline of {:g} ms passed {}", ms_between(start, due), where)};
}

}  // namespace foveal
