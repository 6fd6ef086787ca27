#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>

#include "backends/backend.h"
#include "graph/endings.h"

namespace foveal {

/// What a model's file tells of its outputs. A compiled model's tells nothing, so the first ONNX
/// file among the recipe's other models that has the same outputs speaks for it.
class ModelSource {
 public:
  /// `file` is the one that gives the model's outputs. `others` are the recipe's other models.
  ModelSource(ModelInfo model, std::filesystem::path file,
              std::span<const std::filesystem::path> others);

  /// The runtime's description, with any metadata that it lacks.
  [[nodiscard]] const ModelInfo& info() const { return info_; }
  /// Of its own file.
  [[nodiscard]] std::optional<ModelFormat> format() const { return format_; }
  [[nodiscard]] bool is_borrowed() const { return is_borrowed_; }

  /// These two read the graph when it is first needed, so one thread at a time may call them.
  [[nodiscard]] const OutputOrigin& origin(std::size_t output) const;
  [[nodiscard]] const Graph& graph() const;

 private:
  ModelInfo info_;
  std::filesystem::path file_;
  std::optional<ModelFormat> format_;
  bool is_borrowed_ = false;
  mutable std::optional<Graph> graph_;
  mutable std::map<std::size_t, OutputOrigin> origins_;
};

}  // namespace foveal
