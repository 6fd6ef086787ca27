#include "graph/onnx_document.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/onnx.h"
#include "graph/onnx_fields.h"
#include "graph/proto.h"

namespace foveal {
namespace {

using proto::Field;
using proto::find_field;
using proto::for_each_field;
using proto::Message;
using Text = std::string_view;

std::string text_in(Text message, std::uint64_t number) {
  return std::string(find_field(message, number).bytes);
}

/// The TypeProto.Tensor among a ValueInfoProto's fields.
Text tensor_type(Text value) { return find_field(find_field(value, 2).bytes, 1).bytes; }

/// The main graph of a whole model.
Text main_graph(Text model) {
  Field graph;
  for_each_field(model, [&](const Field& field) {
    // A runtime would merge two of them, and so run another graph than either.
    if (field.number == InModel::graph && std::exchange(graph, field).number != 0) {
      fail(ErrorCode::bad_model, "it has two graphs, as if two files had been joined");
    }
  });
  // Exporters write the operator sets after the graph, so a file cut between fields lacks them.
  if (graph.bytes.empty() || find_field(model, InModel::opset).number == 0) {
    throw proto::Damaged();
  }
  return graph.bytes;
}

OnnxValue parse_value(Text message) { return {text_in(message, 1), proto::without(message, {1})}; }

OnnxNode parse_node(const Message& message) {
  OnnxNode node{.rest = message};
  for_each_field(message.bytes(), [&](const Field& field) {
    switch (field.number) {
      case InNode::input: node.inputs.emplace_back(field.bytes); break;
      case InNode::output: node.outputs.emplace_back(field.bytes); break;
      case InNode::name: node.name = field.bytes; break;
      case InNode::type: node.type = field.bytes; break;
      case InNode::domain: node.domain = field.bytes; break;
      default: break;
    }
  });
  return node;
}

OnnxFunction parse_function(const Message& message) {
  const Text bytes = message.bytes();
  OnnxFunction function{
      text_in(bytes, InFunction::domain), text_in(bytes, InFunction::name), {}, message};
  for_each_field(bytes, [&](const Field& field) {
    if (field.number == InFunction::node) {
      function.nodes.push_back(parse_node(message.part(field.bytes)));
    }
  });
  return function;
}

void add_to_graph(OnnxDocument& document, const Field& field) {
  const Text bytes = field.bytes;
  const Message part = document.graph_rest.part(bytes);
  switch (field.number) {
    case InGraph::node: return document.nodes.push_back(parse_node(part));
    case InGraph::initializer:
      return document.weights.push_back({text_in(bytes, InTensor::name), part});
    case InGraph::sparse_initializer:
      return document.weights.push_back(
          {text_in(find_field(bytes, 1).bytes, InTensor::name), part, true});
    case InGraph::input: return document.inputs.push_back(parse_value(bytes));
    case InGraph::output: return document.outputs.push_back(parse_value(bytes));
    case InGraph::value_info: return document.value_infos.push_back(parse_value(bytes));
    default: return;
  }
}

void add_to_model(OnnxDocument& document, const Field& field) {
  switch (field.number) {
    case InModel::ir_version: document.ir_version = static_cast<std::int64_t>(field.value); break;
    case InModel::opset: {
      const Text domain = find_field(field.bytes, 1).bytes;
      document.opsets.emplace_back(is_standard_domain(domain) ? Text() : domain,
                                   find_field(field.bytes, 2).value);
      break;
    }
    case InModel::metadata:
      document.metadata.emplace_back(text_in(field.bytes, 1), text_in(field.bytes, 2));
      break;
    case InModel::function:
      document.functions.push_back(parse_function(document.rest.part(field.bytes)));
      break;
    default: break;
  }
}

OnnxDocument parse_graph(const Message& graph) {
  OnnxDocument document{.graph_rest = graph};
  for_each_field(graph.bytes(), [&](const Field& field) { add_to_graph(document, field); });
  return document;
}

/// The names that its subgraphs use and do not define.
std::vector<std::string> captures_of(const OnnxNode& outer, int depth) {
  if (depth > kDeepestGraph) {
    throw proto::Damaged();
  }
  std::vector<std::string> names;
  for (const OnnxDocument& inner : outer.subgraphs()) {
    std::unordered_set<Text> own{""};
    std::vector<std::string> used;
    for (const OnnxValue& input : inner.inputs) {
      own.insert(input.name);
    }
    for (const OnnxWeight& weight : inner.weights) {
      own.insert(weight.name);
    }
    for (const OnnxNode& node : inner.nodes) {
      own.insert(node.outputs.begin(), node.outputs.end());
      used.insert(used.end(), node.inputs.begin(), node.inputs.end());
      std::ranges::move(captures_of(node, depth + 1), std::back_inserter(used));
    }
    std::ranges::transform(inner.outputs, std::back_inserter(used), &OnnxValue::name);
    std::ranges::copy_if(used, std::back_inserter(names),
                         [&](const std::string& name) { return !own.contains(name); });
  }
  return names;
}

/// Reads all that is otherwise read on use, so that damage shows while the file's name is known.
void check_graph(const OnnxDocument& graph) {
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.value_infos}) {
    std::ranges::for_each(*values, &OnnxValue::axes);
  }
  std::ranges::for_each(graph.nodes, &OnnxNode::captures);
}

std::string encode_node(const OnnxNode& node) {
  std::string message;
  for (const std::string& input : node.inputs) {
    message += proto::encode(InNode::input, input);
  }
  for (const std::string& output : node.outputs) {
    message += proto::encode(InNode::output, output);
  }
  message += node.name.empty() ? "" : proto::encode(InNode::name, node.name);
  message += proto::encode(InNode::type, node.type);
  message += proto::without(node.rest.bytes(), {InNode::input, InNode::output, InNode::name,
                                                InNode::type, InNode::domain});
  return node.domain.empty() ? message : message + proto::encode(InNode::domain, node.domain);
}

std::string encode_graph(const OnnxDocument& document) {
  std::string graph;
  for (const OnnxNode& node : document.nodes) {
    graph += proto::encode(InGraph::node, encode_node(node));
  }
  graph += proto::without(document.graph_rest.bytes(),
                          {InGraph::node, InGraph::initializer, InGraph::sparse_initializer,
                           InGraph::input, InGraph::output, InGraph::value_info});
  for (const OnnxWeight& weight : document.weights) {
    const int number = weight.is_sparse ? int{InGraph::sparse_initializer} : InGraph::initializer;
    graph += proto::encode(number, weight.message.bytes());
  }
  const auto add = [&](std::uint64_t number, const std::vector<OnnxValue>& values) {
    for (const OnnxValue& value : values) {
      graph += proto::encode(number, proto::encode(1, value.name) + value.rest);
    }
  };
  add(InGraph::input, document.inputs);
  add(InGraph::output, document.outputs);
  add(InGraph::value_info, document.value_infos);
  return graph;
}

}  // namespace

OnnxValue OnnxValue::tensor(std::string name, DType dtype, const std::vector<OnnxAxis>& axes) {
  std::string shape;
  for (const OnnxAxis& axis : axes) {
    const std::string named = axis.name.empty() ? "" : proto::encode(2, axis.name);
    shape += proto::encode(1, axis.length < 0 ? named : proto::encode_integer(1, axis.length));
  }
  const std::string type = proto::encode_integer(1, onnx_code(dtype)) + proto::encode(2, shape);
  return {std::move(name), proto::encode(2, proto::encode(1, type))};
}

std::optional<DType> OnnxValue::dtype() const {
  return onnx_dtype(static_cast<std::int64_t>(find_field(tensor_type(rest), 1).value));
}

std::optional<std::vector<OnnxAxis>> OnnxValue::axes() const {
  const Field shape = find_field(tensor_type(rest), 2);
  if (shape.number == 0) {
    return std::nullopt;
  }
  std::vector<OnnxAxis> axes;
  for_each_field(shape.bytes, [&](const Field& axis) {
    const Field length = find_field(axis.bytes, 1);
    const auto value = static_cast<std::int64_t>(length.value);
    axes.push_back({length.number == 0 || value < 0 ? -1 : value, text_in(axis.bytes, 2)});
  });
  return axes;
}

std::vector<OnnxDocument> OnnxNode::subgraphs() const {
  std::vector<OnnxDocument> graphs;
  for_each_field(rest.bytes(), [&](const Field& attribute) {
    for_each_field(
        attribute.number == InNode::attribute ? attribute.bytes : Text(), [&](const Field& field) {
          if (field.number == InAttribute::graph || field.number == InAttribute::graphs) {
            graphs.push_back(parse_graph(rest.part(field.bytes)));
          }
        });
  });
  return graphs;
}

std::vector<std::string> OnnxNode::captures() const { return captures_of(*this, 0); }

std::vector<std::string> OnnxNode::reads() const {
  std::vector<std::string> names = captures();
  names.insert(names.begin(), inputs.begin(), inputs.end());
  std::erase(names, "");
  return names;
}

OnnxDocument OnnxDocument::parse(const Message& model) {
  OnnxDocument document = parse_graph(model.part(main_graph(model.bytes())));
  document.rest = model;
  for_each_field(model.bytes(), [&](const Field& field) { add_to_model(document, field); });
  return document;
}

OnnxDocument OnnxDocument::read(const std::filesystem::path& path) {
  return with_onnx_file(path, [&](const Message& model) {
    OnnxDocument document = parse(model);
    document.source = path;
    check_onnx_nesting(model.bytes());
    check_graph(document);
    for (const OnnxFunction& function : document.functions) {
      check_graph({.nodes = function.nodes});
    }
    return document;
  });
}

std::int64_t OnnxDocument::opset() const {
  const auto found = std::ranges::find_if(opsets, [](auto& set) { return set.first.empty(); });
  return found == opsets.end() ? 0 : found->second;
}

std::string OnnxDocument::encode() const {
  std::string model = proto::encode_integer(InModel::ir_version, ir_version);
  model += proto::without(rest.bytes(), {InModel::ir_version, InModel::graph, InModel::opset,
                                         InModel::metadata, InModel::function});
  const std::string graph = encode_graph(*this);
  model += proto::encode_header(InModel::graph, graph.size());
  const std::size_t graph_start = model.size();
  for (const auto& [domain, version] : opsets) {
    model +=
        proto::encode(InModel::opset, proto::encode(1, domain) + proto::encode_integer(2, version));
  }
  for (const auto& [key, value] : metadata) {
    model += proto::encode(InModel::metadata, proto::encode(1, key) + proto::encode(2, value));
  }
  for (const OnnxFunction& function : functions) {
    model += proto::encode(InModel::function, function.message.bytes());
  }
  // Last, so that the weights are copied only once more.
  return std::move(model.insert(graph_start, graph));
}

}  // namespace foveal
