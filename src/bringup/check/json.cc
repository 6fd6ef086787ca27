#include "io/json.h"

#include "bringup/check/check.h"

namespace foveal::check {

std::string to_json(const Report& report) {
  const auto nested = [](const auto& part) { return part ? Json::parse(to_json(*part)) : Json(); };
  const auto step = [](const Step& one) {
    return Json{{"name", one.name},
                {"status", name(one.status)},
                {"summary", one.summary},
                {"details", one.details}};
  };
  Json json{{"pass", report.passes()},
            {"reasons", report.reasons()},
            {"steps", as_array(report.steps, step)},
            {"warnings", report.warnings},
            {"report", or_null(report.page)},
            {"baseline", or_null(report.baseline_file)},
            {"doctor", nested(&report.box)},
            {"inspect", nested(report.model)},
            {"compare", nested(report.answers)},
            {"eval", nested(report.accuracy)},
            {"profile", nested(report.speed)}};
  if (report.error) {
    json["error"] = json_of(*report.error);
  }
  return json_text(json);
}

}  // namespace foveal::check
