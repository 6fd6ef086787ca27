#include "sinks/part_report.h"

#include <fmt/chrono.h>

#include <ctime>

#include "results/json.h"
#include "sinks/json_line.h"

namespace foveal {

std::string_view verdict_word(Grade grade) {
  if (grade == Grade::none) {
    return "";
  }
  return grade == Grade::ok ? "OK" : "NG";
}

std::vector<std::string> PartReport::reasons() const {
  if (const auto* error = std::get_if<Error>(&answer.outcome)) {
    return {error->what()};
  }
  return std::get<Result>(answer.outcome).verdict.value_or(Verdict()).reasons;
}

std::string to_json(const PartReport& report) {
  const auto* result = std::get_if<Result>(&report.answer.outcome);
  const bool has_track = report.is_tracked && result != nullptr;
  Json line = has_track ? json_of(report.answer.origin) : json_of(report.answer);
  if (has_track) {
    line.update(json_of(result->parts.front()));
    if (!result->counts.empty()) {
      line["counts"] = json_of(result->counts);
    }
  }
  line.update({{"judged", report.grade != Grade::unjudged},
               {"number", report.number},
               {"timestamp", utc_text(report.time)},
               {"latency_ms", rounded(report.latency_ms, 3)},
               {"model", report.model}});
  return json_text(line);
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  using namespace std::chrono;
  const auto whole = floor<seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(system_clock::to_time_t(whole)),
                     floor<milliseconds>(time - whole).count());
}

}  // namespace foveal
