#include "sinks/json_line.h"

#include <optional>
#include <string>
#include <variant>

#include "results/json.h"

namespace foveal {

bool is_plain_number(std::string_view text) {
  constexpr std::size_t kExactDigits = 15;
  return !text.empty() && text.size() <= kExactDigits && (text == "0" || text.front() != '0') &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

Json json_of_id(const std::string& part) {
  return is_plain_number(part) ? Json(std::stoll(part)) : Json(part);
}

Json json_of(const Origin& origin) {
  Json line{{"source", origin.source}};
  if (!origin.camera.empty()) {
    line["camera"] = origin.camera;
  }
  if (!origin.part.empty()) {
    line["part"] = json_of_id(origin.part);
  }
  if (origin.frame) {
    line["frame"] = *origin.frame;
  }
  if (origin.time) {
    line["time"] = rounded(*origin.time, 6);
  }
  return line;
}

Json json_of(const Answer& answer) {
  Json line = json_of(answer.origin);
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
    return line;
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
  return line;
}

std::string to_json(const Answer& answer) { return json_text(json_of(answer)); }

}  // namespace foveal
