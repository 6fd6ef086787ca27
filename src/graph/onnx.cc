#include "graph/onnx.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "core/fail.h"
#include "graph/onnx_fields.h"
#include "graph/proto.h"
#include "io/bytes.h"
#include "io/files.h"

namespace foveal {
namespace {

using proto::Field;
using proto::find_field;
using proto::for_each_field;
using Text = std::string_view;

using TypeCode = std::pair<int, DType>;
constexpr std::array kTypes = std::to_array<TypeCode>({{1, DType::f32},
                                                       {2, DType::u8},
                                                       {3, DType::i8},
                                                       {4, DType::u16},
                                                       {5, DType::i16},
                                                       {6, DType::i32},
                                                       {7, DType::i64},
                                                       {9, DType::boolean},
                                                       {10, DType::f16},
                                                       {11, DType::f64}});

constexpr Text kIndexMark = "node#";
constexpr Text kShapeMark = "shape#";

/// The one value of a scale, a zero point, a threshold or a limit.
std::optional<float> scalar_of(Text tensor) {
  const std::optional dtype =
      onnx_dtype(static_cast<std::int64_t>(find_field(tensor, InTensor::type).value));
  Text bytes = find_field(tensor, InTensor::raw).bytes;
  if (dtype == DType::f32) {
    bytes = bytes.empty() ? find_field(tensor, InTensor::floats).bytes : bytes;
    float value = 0;
    if (bytes.size() != sizeof(value)) {
      return std::nullopt;
    }
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
  }
  if (std::int64_t value = 0; dtype == DType::i64 && bytes.size() == sizeof(value)) {
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
  }
  if (bytes.size() == 1) {
    return dtype == DType::i8 ? std::bit_cast<std::int8_t>(bytes[0])
                              : std::bit_cast<std::uint8_t>(bytes[0]);
  }
  std::vector<float> values;
  proto::for_each_integer(
      find_field(tensor, dtype == DType::i64 ? InTensor::longs : InTensor::integers),
      [&](std::int64_t value) { values.push_back(value); });
  return values.size() == 1 && dtype != DType::f16 ? std::optional(values[0]) : std::nullopt;
}

class Reader {
 public:
  Graph read(Text model) {
    const Text main = main_graph(model);
    note_origin(model);
    for_each_field(model, [&](const Field& field) { note_model_field(field); });
    for_each_field(main, [&](const Field& field) { add_graph_field(field); });
    std::erase_if(graph_.inputs, [&](int input) { return graph_.tensors[input].is_weight; });
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      note_quantization(graph_.nodes[i]);
      add_outer_inputs(node_bytes_[i], graph_.nodes[i], 0);
    }
    return std::move(graph_);
  }

 private:
  void note_origin(Text model) {
    if (const Field version = find_field(model, InModel::ir_version); version.number != 0) {
      graph_.versions.emplace_back("IR", std::to_string(version.value));
    }
    if (const Text producer = find_field(model, InModel::producer).bytes; !producer.empty()) {
      const Text version = find_field(model, InModel::producer_version).bytes;
      graph_.versions.emplace_back(
          "producer", fmt::format("{}{}{}", producer, version.empty() ? "" : " ", version));
    }
  }

  void note_model_field(const Field& field) {
    if (field.number == InModel::opset) {
      const Text domain = find_field(field.bytes, 1).bytes;
      graph_.versions.emplace_back(
          is_standard_domain(domain) ? "opset" : fmt::format("opset {}", domain),
          std::to_string(find_field(field.bytes, 2).value));
    } else if (field.number == InModel::metadata) {
      graph_.metadata[std::string(find_field(field.bytes, 1).bytes)] =
          find_field(field.bytes, 2).bytes;
    }
  }

  int tensor_named(Text name) {
    const auto [found, is_new] = indices_.emplace(name, graph_.tensors.size());
    if (is_new) {
      graph_.tensors.push_back({std::string(name)});
    }
    return found->second;
  }

  void add_graph_field(const Field& field) {
    switch (field.number) {
      case InGraph::node: return add_node(field.bytes);
      case InGraph::initializer:
        return add_weight(tensor_named(find_field(field.bytes, InTensor::name).bytes), field.bytes);
      case InGraph::input: return graph_.inputs.push_back(add_value(field.bytes));
      case InGraph::output: return graph_.outputs.push_back(add_value(field.bytes));
      case InGraph::value_info: add_value(field.bytes); return;
      default: return;
    }
  }

  /// From a ValueInfoProto: a name, and a type whose tensor has an element type and a shape.
  int add_value(Text value) {
    const int index = tensor_named(find_field(value, 1).bytes);
    GraphTensor& tensor = graph_.tensors[index];
    const Text type = find_field(find_field(value, 2).bytes, 1).bytes;
    if (const Field element = find_field(type, 1); element.number != 0) {
      tensor.dtype = onnx_dtype(static_cast<std::int64_t>(element.value));
    }
    if (const Field shape = find_field(type, 2); shape.number != 0) {
      Shape& axes = tensor.shape.emplace();
      for_each_field(shape.bytes, [&](const Field& axis) {
        const Field length = find_field(axis.bytes, 1);
        axes.push_back(length.number == 0
                           ? -1
                           : std::max(static_cast<std::int64_t>(length.value), std::int64_t{-1}));
      });
    }
    return index;
  }

  void add_weight(int index, Text tensor) {
    graph_.tensors[index].is_weight = true;
    // A longer one is no single number, and may take long to read.
    constexpr std::size_t kLongestScalar = 1024;
    graph_.tensors[index].value = tensor.size() < kLongestScalar ? scalar_of(tensor) : std::nullopt;
    if (const Field type = find_field(tensor, InTensor::type); type.number != 0) {
      graph_.tensors[index].dtype = onnx_dtype(static_cast<std::int64_t>(type.value));
    }
  }

  void add_node(Text bytes) {
    GraphNode node;
    Text domain;
    for_each_field(bytes, [&](const Field& field) {
      if ((field.number == InNode::input || field.number == InNode::output) &&
          !field.bytes.empty()) {
        (field.number == InNode::input ? node.inputs : node.outputs)
            .push_back(tensor_named(field.bytes));
      } else if (field.number == InNode::name) {
        node.name = field.bytes;
      } else if (field.number == InNode::type) {
        node.type = field.bytes;
      } else if (field.number == InNode::domain) {
        domain = field.bytes;
      }
    });
    node.type = is_standard_domain(domain) ? node.type : fmt::format("{}.{}", domain, node.type);
    if (node.type == "Constant" && !node.outputs.empty()) {
      add_weight(node.outputs[0],
                 find_field(find_field(bytes, InNode::attribute).bytes, InAttribute::tensor).bytes);
    }
    graph_.nodes.push_back(std::move(node));
    node_bytes_.push_back(bytes);
  }

  void note_quantization(const GraphNode& node) {
    const bool is_conv = node.type == "QLinearConv";
    const bool writes = (is_conv || node.type == "QuantizeLinear") && !node.outputs.empty();
    const std::size_t at = is_conv ? 6 : 1;
    if ((!writes && node.type != "DequantizeLinear") || node.inputs.size() <= at) {
      return;
    }
    const std::optional scale = graph_.tensors[node.inputs[at]].value;
    const std::optional zero_point =
        node.inputs.size() > at + 1 ? graph_.tensors[node.inputs[at + 1]].value : 0.F;
    if (scale && std::isfinite(*scale) && zero_point && std::abs(*zero_point) <= 1 << 16) {
      graph_.tensors[writes ? node.outputs[0] : node.inputs[0]].quantization =
          Quantization{*scale, static_cast<int>(*zero_point)};
    }
  }

  void add_outer_inputs(Text bytes, GraphNode& outer, int depth) {
    for_each_field(bytes, [&](const Field& field) {
      if (field.number == InNode::input && depth > 0 && indices_.contains(field.bytes)) {
        outer.inputs.push_back(indices_[field.bytes]);
      } else if (field.number == InNode::attribute && depth < kDeepestGraph) {
        for_each_field(find_field(field.bytes, InAttribute::graph).bytes, [&](const Field& inner) {
          if (inner.number == InGraph::node) {
            add_outer_inputs(inner.bytes, outer, depth + 1);
          }
        });
      }
    });
  }

  Graph graph_;
  std::unordered_map<Text, int> indices_;
  std::vector<Text> node_bytes_;
};

std::string instrument_graph(Text graph, std::span<const std::string> outputs) {
  std::string changed;
  int index = 0;
  for_each_field(graph, [&](const Field& field) {
    if (field.number != InGraph::node) {
      changed += field.whole;
      return;
    }
    // Of two names, the later counts.
    const std::string name = proto::encode(InNode::name, fmt::format("{}{}.", kIndexMark, index++));
    changed += proto::encode(InGraph::node, std::string(field.bytes) + name);
  });
  for (const std::string& output : outputs) {
    if (output.starts_with(kShapeMark)) {
      changed += proto::encode(InGraph::node,
                               proto::encode(InNode::input, output.substr(kShapeMark.size())) +
                                   proto::encode(InNode::output, output) +
                                   proto::encode(InNode::type, "Shape"));
    }
    changed += proto::encode(InGraph::output, proto::encode(1, output));
  }
  return changed;
}

}  // namespace

Graph read_onnx_graph(const std::filesystem::path& path) {
  return with_onnx_file(path, [](Text model) { return Reader().read(model); });
}

std::string instrument_onnx(const std::filesystem::path& path,
                            std::span<const std::string> outputs) {
  return with_onnx_file(path, [&](Text model) {
    const Text graph = main_graph(model);
    std::string changed;
    for_each_field(model, [&](const Field& field) {
      if (field.number == InModel::graph) {
        changed += proto::encode(InModel::graph, instrument_graph(graph, outputs));
      } else {
        changed += field.whole;
      }
    });
    return changed;
  });
}

std::string shape_output(std::string_view tensor) { return std::string(kShapeMark).append(tensor); }

std::optional<int> instrumented_index(std::string_view name) {
  const std::size_t mark = name.find(kIndexMark);
  int index = 0;
  const bool found = mark != Text::npos && std::from_chars(name.data() + mark + kIndexMark.size(),
                                                           name.data() + name.size(), index)
                                                   .ec == std::errc();
  return found ? std::optional(index) : std::nullopt;
}

std::optional<DType> onnx_dtype(std::int64_t code) {
  const auto* found = std::ranges::find(kTypes, code, &TypeCode::first);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

int onnx_code(DType dtype) { return std::ranges::find(kTypes, dtype, &TypeCode::second)->first; }

}  // namespace foveal
