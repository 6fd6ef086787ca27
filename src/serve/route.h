#pragma once

#include <list>
#include <optional>
#include <string>

#include "core/stopwatch.h"
#include "serve/protocol.h"
#include "serve/served_model.h"

namespace foveal::serve {

enum class Endpoint { none, page, live, ready, metrics, server, models, model, infer, run };

/// Where a request's path leads.
struct Route {
  Endpoint endpoint = Endpoint::none;
  /// For the metrics.
  std::string_view label = "none";
  /// A model, as the path names it.
  std::optional<std::string> name;
  std::string version{kModelVersion};
  /// Null if the path names none, or one that is not served.
  ServedModel* model = nullptr;
  Clock::time_point began = Clock::now();

  [[nodiscard]] bool runs_model() const {
    return endpoint == Endpoint::run || endpoint == Endpoint::infer;
  }
  [[nodiscard]] const char* method() const { return runs_model() ? "POST" : "GET"; }
};

Route route_of(std::string_view path, std::list<ServedModel>& models);

}  // namespace foveal::serve
