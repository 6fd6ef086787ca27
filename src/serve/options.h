#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "foveal/recipe.h"

namespace foveal::serve {

/// docs/guides/serving.md explains each member.
struct Options {
  /// Each is served under its file's stem.
  std::vector<std::string> recipes;
  /// Reads one of them, at the start and at each reload.
  std::function<Recipe(const std::string&)> load = Recipe::load;
  /// For all models together. With 0, a recipe may state its own.
  int threads = 0;

  std::string host = "127.0.0.1";
  int port = 8000;
  /// With none, anyone may call.
  std::string token;

  double max_body_mb = 64;
  /// Without it, a share of what the box has.
  std::optional<double> max_memory_mb;
  int max_json_depth = 16;
  int max_connections = 256;
  double client_timeout_s = 30;

  /// Gets a line for each reload, when draining starts, and for each model at the end.
  std::function<void(std::string_view)> note = [](std::string_view) {};
};

}  // namespace foveal::serve
