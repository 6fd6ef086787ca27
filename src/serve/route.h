#pragma once

#include <list>
#include <optional>
#include <string>

#include "core/stopwatch.h"
#include "serve/protocol.h"
#include "serve/served_model.h"

namespace foveal::serve {

enum class Endpoint {
  none,
  page,
  test_page,
  live,
  ready,
  metrics,
  server,
  models,
  model,
  infer,
  run,
  stations,
  // The rest are one camera's.
  frame,
  parts,
  reject,
  record,
  trigger,
  good,
  undo,
};

/// Where a request's path leads.
struct Route {
  Endpoint endpoint = Endpoint::none;
  /// For the metrics.
  std::string_view label = "none";
  /// A model or a camera, as the path names it.
  std::optional<std::string> name;
  std::string version{kModelVersion};
  /// Null if the path names none, or one that is not served.
  ServedModel* model = nullptr;
  station::Lane* lane = nullptr;
  Clock::time_point began = Clock::now();

  [[nodiscard]] bool runs_model() const {
    return endpoint == Endpoint::run || endpoint == Endpoint::infer;
  }
  [[nodiscard]] bool is_of_camera() const { return endpoint >= Endpoint::frame; }
  /// Whether it does something, and does not only tell.
  [[nodiscard]] bool acts() const { return runs_model() || endpoint >= Endpoint::trigger; }
  [[nodiscard]] const char* method() const { return acts() ? "POST" : "GET"; }
};

Route route_of(std::string_view path, std::list<ServedModel>& models);

}  // namespace foveal::serve
