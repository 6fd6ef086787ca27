#include <optional>
#include <string_view>
#include <variant>

#include "engine/job.h"

namespace foveal {

bool Answer::is_ok() const {
  const auto* result = std::get_if<Result>(&outcome);
  return result != nullptr && result->verdict && result->verdict->ok;
}

std::optional<Reject> Answer::reject_status() const {
  if (!saves_rejects || is_ok()) {
    return std::nullopt;
  }
  return reject.value_or(Reject{.reason = "its frame was not read, or not run in time"});
}

void Answer::set_reject(const Reject& fate) {
  reject = fate;
  if (auto* result = std::get_if<Result>(&outcome)) {
    result->reject = fate;
  }
}

void Answer::enforce_deadline(std::string_view where) {
  if (std::holds_alternative<Result>(outcome) && Clock::now() > due) {
    outcome = Deadline{arrived, due}.missed(where);
  }
}

}  // namespace foveal
