#include "engine/job.h"

#include <new>

#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/text.h"

namespace foveal {

Deadline::Deadline(const Job& job, const EngineOptions& options) : start(job.arrived) {
  constexpr double kYearInMs = 3.2e10;
  const double ms = job.request.deadline ? job.request.deadline->count() : options.deadline_ms;
  require(ms >= 0, "a deadline must be 0 or more, not {} ms", ms);
  if (ms > 0 && ms < kYearInMs) {
    due = after(start, ms);
  }
}

Error Deadline::missed(std::string_view where) const {
  return {ErrorCode::timeout,
          fmt::format("the deadline of {:g} ms passed {}", ms_between(start, due), where)};
}

void Deadline::enforce(Outcome& outcome, std::string_view where) const {
  if (std::holds_alternative<Result>(outcome) && is_set() && Clock::now() > due) {
    outcome = missed(where);
  }
}

InFlight& in_flight() {
  static InFlight counts;
  return counts;
}

std::string describe_in_flight() {
  return fmt::format("lost: the answers for {}, and {} not yet saved",
                     counted(in_flight().frames, "frame"), counted(in_flight().rejects, "reject"));
}

Error naming(std::string_view source, const Error& error) {
  return std::string_view(error.what()).starts_with(source)
             ? error
             : Error(error.code(), std::string(source) + ": " + error.what());
}

std::optional<Error> error_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return Error(ErrorCode::runtime_failed, error.what());
  } catch (...) {
    return Error(ErrorCode::runtime_failed, "an exception of an unknown type was thrown");
  }
}

}  // namespace foveal
