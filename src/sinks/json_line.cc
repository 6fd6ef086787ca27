// An answer as a line of JSON.

#include <optional>
#include <string>
#include <variant>

#include "foveal/request.h"
#include "results/json.h"

namespace foveal {

std::string to_json(const Answer& answer) {
  const Origin& origin = answer.origin;
  Json line{{"source", origin.source}};
  if (origin.frame) {
    line["frame"] = *origin.frame;
  }
  if (origin.time) {
    line["time"] = rounded(*origin.time, 6);
  }
  if (const auto* error = std::get_if<Error>(&answer.outcome)) {
    if (answer.has_verdicts) {
      line["verdict"] = "NG";
      line["reasons"] = Json::array({error->what()});
    }
    if (const std::optional fate = answer.reject_status()) {
      line["reject"] = json_of(*fate);
    }
    if (!answer.late_parts.empty()) {
      line["parts"] = as_array(answer.late_parts, [](const Part& part) { return json_of(part); });
    }
    line["error"] = json_of(*error);
    return json_text(line);
  }

  const auto& result = std::get<Result>(answer.outcome);
  add_result(result, answer.files, line);
  if (!answer.drawing.empty()) {
    line["drawing"] = answer.drawing;
  }
  if (answer.file_error) {
    line["error"] = json_of(*answer.file_error);
  }
  add_timings(result.ms, line);
  return json_text(line);
}

}  // namespace foveal
