#include "serve/route.h"

#include <array>

namespace foveal::serve {
namespace {

struct Pattern {
  /// A star is a model's or a camera's name, and a hash a model's version.
  std::string_view path;
  Endpoint endpoint;
  std::string_view label;
};

constexpr std::array kPatterns = std::to_array<Pattern>({
    {"/run", Endpoint::run, "run"},
    {"/run/*", Endpoint::run, "run"},
    {"/v2/models/*/infer", Endpoint::infer, "infer"},
    {"/v2/models/*/versions/#/infer", Endpoint::infer, "infer"},
    {"/v2/health/live", Endpoint::live, "health"},
    {"/v2/health/ready", Endpoint::ready, "health"},
    {"/v2/models/*/ready", Endpoint::ready, "health"},
    {"/v2/models/*/versions/#/ready", Endpoint::ready, "health"},
    {"/v2", Endpoint::server, "metadata"},
    {"/v2/models", Endpoint::models, "metadata"},
    {"/v2/models/*", Endpoint::model, "metadata"},
    {"/v2/models/*/versions/#", Endpoint::model, "metadata"},
    {"/metrics", Endpoint::metrics, "metrics"},
    {"/station", Endpoint::stations, "station"},
    {"/station/*/trigger", Endpoint::trigger, "trigger"},
    {"/station/*/frame", Endpoint::frame, "station"},
    {"/station/*/parts", Endpoint::parts, "station"},
    {"/station/*/reject", Endpoint::reject, "station"},
    {"/station/*/record.csv", Endpoint::record, "station"},
    {"/station/*/good", Endpoint::good, "teach"},
    {"/station/*/undo", Endpoint::undo, "teach"},
    {"/try", Endpoint::test_page, "page"},
    {"", Endpoint::page, "page"},
});

std::optional<Route> match(const Pattern& pattern, std::string_view path) {
  Route found{pattern.endpoint, pattern.label};
  for (const char wanted : pattern.path) {
    const bool is_wild = wanted == '*' || wanted == '#';
    const std::string_view part = path.substr(0, is_wild ? path.find('/') : 1);
    if (part.empty() || (!is_wild && part[0] != wanted)) {
      return std::nullopt;
    }
    if (is_wild) {
      (wanted == '*' ? found.name.emplace() : found.version) = part;
    }
    path.remove_prefix(part.size());
  }
  return path.empty() || path == "/" ? std::optional(found) : std::nullopt;
}

}  // namespace

Route route_of(std::string_view path, std::list<ServedModel>& models) {
  for (const Pattern& pattern : kPatterns) {
    if (std::optional route = match(pattern, path)) {
      const bool takes_only_one = route->endpoint == Endpoint::run && models.size() == 1;
      for (ServedModel& model : models) {
        station::Lane* lane = route->is_of_camera() && model.station() != nullptr
                                  ? model.station()->lane(route->name.value_or(""))
                                  : nullptr;
        const bool is_named = route->is_of_camera() ? lane != nullptr : route->name == model.name();
        if (route->name ? is_named : takes_only_one) {
          route->lane = lane;
          route->model = &model;
        }
      }
      return *route;
    }
  }
  return {};
}

}  // namespace foveal::serve
