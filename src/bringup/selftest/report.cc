#include <algorithm>

#include "bringup/selftest/selftest.h"
#include "foveal/version.h"
#include "io/json.h"

namespace foveal::selftest {

bool Trial::passes() const {
  return !checks.empty() &&
         std::ranges::all_of(checks, [](const Check& check) { return check.fault.empty(); });
}

std::string_view Report::verdict() const {
  if (!std::ranges::all_of(trials, &Trial::passes)) {
    return "fail";
  }
  return untested.empty() ? "pass" : "incomplete";
}

std::string to_json(const Report& report) {
  constexpr int kVersion = 1;
  const auto check = [](const Check& one) {
    return Json{{"title", one.title}, {"fault", or_null(one.fault)}};
  };
  const auto trial = [&](const Trial& one) {
    return Json{{"runner", or_null(one.runner)},
                {"device", or_null(one.device)},
                {"model", or_null(one.model)},
                {"pass", one.passes()},
                {"checks", as_array(one.checks, check)}};
  };
  return json_text({{"selftest_version", kVersion},
                    {"foveal", version()},
                    {"verdict", report.verdict()},
                    {"trials", as_array(report.trials, trial)},
                    {"untested", report.untested},
                    {"box", report.box ? Json::parse(doctor::to_json(*report.box)) : Json()}});
}

}  // namespace foveal::selftest
