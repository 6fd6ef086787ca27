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
  auto* result = std::get_if<Result>(&outcome);
  if (result == nullptr || Clock::now() <= due) {
    return;
  }
  const Error missed = Deadline{arrived, due}.missed(where);
  late_parts = std::move(result->parts);
  for (Part& part : late_parts) {
    if (part.verdict) {
      part.verdict->ok = false;
      part.verdict->reasons.emplace_back(missed.what());
    }
  }
  outcome = missed;
}

}  // namespace foveal
