#pragma once

#include <list>
#include <optional>
#include <string>

#include "serve/protocol.h"
#include "serve/served_model.h"

namespace foveal::serve {

enum class Task { none, page, live, ready, metrics, server, models, model, infer, run };

/// Where a request's path leads.
struct Route {
  Task task = Task::none;
  /// For the metrics.
  std::string_view label = "none";
  /// A model, as the path names it.
  std::optional<std::string> name;
  std::string version{kModelVersion};
  /// Null if the path names none, or one that is not served.
  ServedModel* model = nullptr;
  Clock::time_point began = Clock::now();

  [[nodiscard]] bool runs_model() const { return task == Task::run || task == Task::infer; }
  [[nodiscard]] const char* method() const { return runs_model() ? "POST" : "GET"; }
};

Route route_of(std::string_view path, std::list<ServedModel>& models);

}  // namespace foveal::serve
