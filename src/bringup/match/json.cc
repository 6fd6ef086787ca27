#include "io/json.h"

#include "bringup/match/match.h"
#include "io/address.h"

namespace foveal::match {
namespace {

/// These values are written alike in TOML and JSON. A description, such as "2 steps", stays text.
Json value_of(const std::string& toml) {
  const Json value = Json::parse(toml, nullptr, false);
  return value.is_discarded() ? Json(toml) : value;
}

}  // namespace

std::string to_json(const Report& report, const std::filesystem::path& output) {
  Json keys = Json::object();
  for (const auto& [key, value] : report.settings) {
    keys[key] = value_of(value);
  }
  const auto doubt = [](const Doubt& one) {
    return Json{{"key", one.key},
                {"taken", value_of(one.taken)},
                {"others", as_array(one.others, value_of)},
                {"advice", one.advice}};
  };
  const auto difference = [](const Difference& one) {
    return Json{{"key", one.key}, {"given", value_of(one.given)}, {"found", value_of(one.found)}};
  };
  const Rect placed = report.geometry.placed;
  return json_text(
      {{"fits", report.fits()},
       {"verdict", name(report.verdict)},
       {"preset", or_null(report.preset)},
       {"keys", keys},
       {"width", report.geometry.frame.width},
       {"height", report.geometry.frame.height},
       {"dtype", name(report.dtype)},
       {"shape", report.shape},
       {"resized", {placed.width, placed.height}},
       {"offset", {placed.x, placed.y}},
       {"max_abs", report.error.max_abs},
       {"mean_abs", report.error.mean_abs},
       {"rms_levels", report.error.rms_levels},
       {"equal", report.error.equal},
       {"cause", report.diagnosis ? Json(report.diagnosis->cause) : Json()},
       {"diagnosis", report.diagnosis ? Json(report.diagnosis->text) : Json()},
       {"doubts", as_array(report.doubts, doubt)},
       {"differences", report.differences ? as_array(*report.differences, difference) : Json()},
       {"recipe", masking_each_line(report.recipe.to_toml())},
       {"output", or_null(output.string())}});
}

}  // namespace foveal::match
