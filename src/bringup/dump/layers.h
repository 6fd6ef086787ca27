#pragma once

// The tensors inside a model, under the names that they keep through quantisation.

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace foveal::dump {

struct Layer {
  std::string name;
  /// The operator that makes it, and that one's name, which may be empty.
  std::string type;
  std::string node;
  /// The tensor to expose. Where a QuantizeLinear follows the operator, it is what that writes.
  GraphTensor source;
  /// It is one of the model's own outputs, so there is nothing to expose.
  bool is_output = false;
  /// For one image, once measured.
  double bytes = 0;
};

/// Empty unless the model is ONNX or TFLite.
Graph read_graph(const std::filesystem::path& model);

/// What depends on the input, in the graph's order. A tensor whose name is empty or taken is called
/// "#7" by its index.
std::vector<Layer> list_layers(const Graph& graph);

/// Those whose tensor's or node's name equals or fits one of `patterns`, or whose operator is one
/// of `types`. Throws for a pattern or a type that fits none.
std::vector<Layer> choose_layers(std::span<const Layer> layers,
                                 std::span<const std::string> patterns,
                                 std::span<const std::string> types);

/// How many of `layers` to take next, to stay within `bytes`. At least one.
std::size_t group_size(std::span<const Layer> layers, double bytes);

}  // namespace foveal::dump
