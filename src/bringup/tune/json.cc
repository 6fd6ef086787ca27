#include "io/json.h"

#include "bringup/tune/tune.h"
#include "io/address.h"

namespace foveal::tune {
namespace {

/// The values are numbers and plain strings, which JSON spells as TOML does.
Json describe(const Keys& keys) {
  Json object = Json::object();
  for (const auto& [key, value] : keys) {
    object[key] = Json::parse(value);
  }
  return object;
}

Json describe(const Speed& speed) {
  return {{"streams", speed.streams},
          {"frames_per_second", rounded(speed.frames_a_second, 3)},
          {"p50", rounded(speed.latency.p50, 4)},
          {"p99", rounded(speed.latency.p99, 4)}};
}

}  // namespace

std::string to_json(const Report& report) {
  const auto trial = [](const Trial& one) {
    return Json{{"keys", describe(one.keys)},
                {"verdict", name(one.verdict)},
                {"speedup", one.speedup ? Json(rounded(*one.speedup, 3)) : Json()},
                {"loss", one.loss ? Json(rounded(*one.loss, 5)) : Json()},
                {"reason", or_null(one.reason)}};
  };
  return json_text({{"goal", name(report.goal)},
                    {"images", report.images},
                    {"trials", as_array(report.trials, trial)},
                    {"given", describe(report.given)},
                    {"tuned", describe(report.tuned)},
                    {"speedup", rounded(report.speedup, 3)},
                    {"keys", describe(report.keys)},
                    {"extras", report.extras},
                    {"recipe", masking_each_line(report.recipe.to_toml())},
                    {"output", or_null(report.output)}});
}

}  // namespace foveal::tune
