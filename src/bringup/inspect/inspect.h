#pragma once

// What a model is, and which of its operators run where. Text from the file may hold any bytes.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bringup/inspect/partitions.h"
#include "bringup/inspect/suggestion.h"
#include "foveal/error.h"
#include "foveal/recipe.h"
#include "tasks/decoding.h"

namespace foveal::inspect {

struct Report {
  /// A fallback's, if that is what loaded.
  std::filesystem::path path;
  ModelFormat format = ModelFormat::onnx;
  std::uintmax_t bytes = 0;
  /// As much as the file tells, or else the runtime. A compiled model has no nodes.
  Graph graph;
  /// The accelerator or the chip, if the file holds code for one.
  std::string compiled_for;
  /// Empty if none loaded the model, and then `obstacle` says why.
  std::string backend;
  std::string device;
  std::optional<Error> obstacle;
  /// From the backend, or else from a file that was compiled for an accelerator.
  std::optional<Placement> placement;
  /// How the outputs are read. Empty if the recipe does not run as it is, and `question` says why.
  std::vector<Settled> decoding;
  std::optional<Error> question;
  /// Only for a whole ONNX model.
  std::optional<Suggestion> suggestion;
  /// Of a recipe with stages. All above is then about the first.
  std::vector<Report> later_stages;
};

/// Throws if the file cannot be read, or if a backend, device, provider or library that the recipe
/// names is missing. Whatever else keeps the model from loading is the report's `obstacle`.
Report inspect(const Recipe& recipe);

/// Types of operator, the commonest first.
using Counts = std::vector<std::pair<std::string, int>>;
Counts count_operators(const Graph& graph);
Counts count_operators(const Placement& placement, std::span<const int> nodes);

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

}  // namespace foveal::inspect
