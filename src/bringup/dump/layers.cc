#include "bringup/dump/layers.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "graph/model_format.h"
#include "graph/onnx.h"
#include "graph/tflite.h"

namespace foveal::dump {
namespace {

/// For each tensor, the nodes that read it.
using Readers = std::vector<std::vector<const GraphNode*>>;

/// What the nodes that read `tensor` write, if all of them are of this type; otherwise `tensor`.
int through(std::string_view type, int tensor, const Readers& readers) {
  const auto is_one = [&](const GraphNode* node) {
    return node->type == type && !node->outputs.empty() && node->inputs[0] == tensor;
  };
  const auto& nodes = readers[tensor];
  return !nodes.empty() && std::ranges::all_of(nodes, is_one) ? nodes[0]->outputs[0] : tensor;
}

/// The nodes that depend on the input, each after those that it reads, and otherwise in the file's
/// order. ONNX Runtime's f16 converter puts its casts last, wherever they belong.
std::vector<const GraphNode*> computing_nodes(const Graph& graph, const Readers& readers) {
  std::set<const GraphNode*> reached;
  std::set<int> unmade;
  for (std::vector<int> tensors = graph.inputs; !tensors.empty();) {
    const int tensor = tensors.back();
    tensors.pop_back();
    for (const GraphNode* node : readers[tensor]) {
      if (reached.insert(node).second) {
        tensors.insert(tensors.end(), node->outputs.begin(), node->outputs.end());
        unmade.insert(node->outputs.begin(), node->outputs.end());
      }
    }
  }
  const auto is_ready = [&](const GraphNode* node) {
    return std::ranges::none_of(node->inputs, [&](int input) { return unmade.contains(input); });
  };
  std::vector<const GraphNode*> ordered;
  for (auto next = std::ranges::find_if(reached, is_ready); next != reached.end();
       next = std::ranges::find_if(reached, is_ready)) {
    for (const int output : ordered.emplace_back(*next)->outputs) {
      unmade.erase(output);
    }
    reached.erase(next);
  }
  return ordered;
}

/// Without what ONNX Runtime's quantiser adds.
std::string name_before_quantizing(const GraphTensor& tensor) {
  const std::string_view added = tensor.quantization ? "_quantized" : "_QuantizeLinear_Input";
  return tensor.name.substr(0,
                            tensor.name.size() - (tensor.name.ends_with(added) ? added.size() : 0));
}

/// Whether the node's outputs are no tensors, or only another's values in another type.
bool is_no_layer(const GraphNode& node) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"QuantizeLinear", "DequantizeLinear", "SplitToSequence", "SequenceConstruct",
       "SequenceInsert", "SequenceErase", "SequenceMap", "Optional"});
  return std::ranges::count(kTypes, node.type) > 0;
}

Layer layer_of(const Graph& graph, const GraphNode& node, int tensor, const Readers& readers) {
  const int quantized = through("QuantizeLinear", tensor, readers);
  // With a scale for each channel, the integers alone would say nothing.
  const int source = graph.tensors[quantized].quantization ? quantized : tensor;
  Layer layer{name_before_quantizing(graph.tensors[tensor]), node.type, node.name,
              graph.tensors[source]};
  for (const int alias : {through("DequantizeLinear", quantized, readers), quantized, tensor}) {
    if (std::ranges::count(graph.outputs, alias) > 0) {
      layer.name = graph.tensors[alias].name;
      layer.is_output = true;
    }
  }
  return layer;
}

bool fits(const Layer& layer, const std::string& pattern) {
  const auto is_fit = [&](const std::string& name) {
    return !name.empty() && (name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
  };
  return is_fit(layer.name) || is_fit(layer.node);
}

[[noreturn]] void refuse_pattern(std::span<const Layer> layers, const std::string& pattern) {
  std::vector<std::string_view> names(layers.size());
  std::ranges::transform(layers, names.begin(), &Layer::name);
  if (const std::string_view near = nearest(pattern, names); !near.empty()) {
    fail(ErrorCode::bad_argument, "no layer is called '{}'; did you mean '{}'?", pattern, near);
  }
  fail(ErrorCode::bad_argument, "no layer fits '{}'; `foveal dump --list` shows them", pattern);
}

[[noreturn]] void refuse_type(std::span<const Layer> layers, const std::string& type) {
  std::set<std::string_view> known;
  for (const Layer& layer : layers) {
    known.insert(layer.type);
  }
  fail(ErrorCode::bad_argument, "no layer is of the type '{}'; use {}", type,
       alternatives(std::vector(known.begin(), known.end())));
}

}  // namespace

Graph read_graph(const std::filesystem::path& model) {
  switch (detect_model_format(model)) {
    case ModelFormat::onnx: return read_onnx_graph(model);
    case ModelFormat::tflite: return read_tflite_graph(model);
    default: return {};
  }
}

std::vector<Layer> list_layers(const Graph& graph) {
  Readers readers(graph.tensors.size());
  for (const GraphNode& node : graph.nodes) {
    for (const int input : node.inputs) {
      readers[input].push_back(&node);
    }
  }
  std::multiset<std::string_view> names;
  for (const GraphTensor& tensor : graph.tensors) {
    names.insert(tensor.name);
  }
  std::vector<Layer> layers;
  for (const GraphNode* node : computing_nodes(graph, readers)) {
    if (is_no_layer(*node)) {
      continue;
    }
    for (const int output : node->outputs) {
      Layer& layer = layers.emplace_back(layer_of(graph, *node, output, readers));
      if (!layer.is_output && (layer.name.empty() || names.count(layer.source.name) > 1)) {
        layer.name = layer.source.name = fmt::format("#{}", output);
      }
    }
  }
  return layers;
}

std::vector<Layer> choose_layers(std::span<const Layer> layers,
                                 std::span<const std::string> patterns,
                                 std::span<const std::string> types) {
  std::set<const Layer*> chosen;
  const auto choose = [&](const auto& is_wanted) {
    bool found = false;
    for (const Layer& layer : layers) {
      if (is_wanted(layer)) {
        chosen.insert(&layer);
        found = true;
      }
    }
    return found;
  };
  for (const std::string& pattern : patterns) {
    if (!choose([&](const Layer& layer) { return fits(layer, pattern); })) {
      refuse_pattern(layers, pattern);
    }
  }
  for (const std::string& type : types) {
    if (!choose([&](const Layer& layer) { return lowercase(layer.type) == lowercase(type); })) {
      refuse_type(layers, type);
    }
  }
  std::vector<Layer> result(chosen.size());
  std::ranges::transform(chosen, result.begin(), [](const Layer* layer) { return *layer; });
  return result;
}

std::size_t group_size(std::span<const Layer> layers, double bytes) {
  std::size_t count = 0;
  while (count < layers.size() && (count == 0 || layers[count].bytes <= bytes)) {
    bytes -= layers[count++].bytes;
  }
  return count;
}

}  // namespace foveal::dump
