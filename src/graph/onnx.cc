#include "graph/onnx.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "core/fail.h"
#include "graph/onnx_document.h"
#include "graph/onnx_fields.h"
#include "graph/proto.h"

namespace foveal {
namespace {

using proto::Field;
using proto::find_field;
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

/// Makes the Graph of a document, which must outlive it.
class Summarizer {
 public:
  Graph summarize(const OnnxDocument& model) {
    note_origin(model);
    graph_.nodes.reserve(model.nodes.size());
    graph_.tensors.reserve(model.nodes.size() + model.weights.size() + model.inputs.size());
    indices_.reserve(graph_.tensors.capacity());
    for (const OnnxNode& node : model.nodes) {
      add_node(node);
    }
    for (const OnnxWeight& weight : model.weights) {
      add_weight(tensor_named(weight.name), weight.is_sparse ? Text() : weight.message.bytes());
    }
    for (const OnnxValue& input : model.inputs) {
      if (const int index = add_value(input); !graph_.tensors[index].is_weight) {
        graph_.inputs.push_back(index);
      }
    }
    for (const OnnxValue& output : model.outputs) {
      graph_.outputs.push_back(add_value(output));
    }
    for (const OnnxValue& value : model.value_infos) {
      add_value(value);
    }
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      note_quantization(graph_.nodes[i]);
      for (const std::string& name : model.nodes[i].captures()) {
        if (const auto found = indices_.find(name); found != indices_.end()) {
          graph_.nodes[i].inputs.push_back(found->second);
        }
      }
    }
    return std::move(graph_);
  }

 private:
  void note_origin(const OnnxDocument& model) {
    if (model.ir_version != 0) {
      graph_.versions.emplace_back("IR", std::to_string(model.ir_version));
    }
    const Text rest = model.rest.bytes();
    if (const Text producer = find_field(rest, InModel::producer).bytes; !producer.empty()) {
      const Text version = find_field(rest, InModel::producer_version).bytes;
      graph_.versions.emplace_back(
          "producer", fmt::format("{}{}{}", producer, version.empty() ? "" : " ", version));
    }
    for (const auto& [domain, version] : model.opsets) {
      graph_.versions.emplace_back(domain.empty() ? "opset" : "opset " + domain,
                                   std::to_string(version));
    }
    for (const auto& [key, value] : model.metadata) {
      graph_.metadata[key] = value;
    }
  }

  int tensor_named(Text name) {
    const auto [found, is_new] = indices_.try_emplace(name, graph_.tensors.size());
    if (is_new) {
      graph_.tensors.push_back({std::string(name)});
    }
    return found->second;
  }

  std::vector<int> tensors_named(const std::vector<std::string>& names) {
    std::vector<int> indices;
    indices.reserve(names.size());
    for (const std::string& name : names) {
      if (!name.empty()) {
        indices.push_back(tensor_named(name));
      }
    }
    return indices;
  }

  int add_value(const OnnxValue& value) {
    const int index = tensor_named(value.name);
    GraphTensor& tensor = graph_.tensors[index];
    if (const std::optional dtype = value.dtype()) {
      tensor.dtype = dtype;
    }
    if (const std::optional axes = value.axes()) {
      std::ranges::transform(*axes, std::back_inserter(tensor.shape.emplace()), &OnnxAxis::length);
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

  void add_node(const OnnxNode& from) {
    const GraphNode& node = graph_.nodes.emplace_back(GraphNode{
        from.name, is_standard_domain(from.domain) ? from.type : from.domain + '.' + from.type,
        tensors_named(from.inputs), tensors_named(from.outputs)});
    if (node.type == "Constant" && !node.outputs.empty()) {
      const Text attribute = find_field(from.rest.bytes(), InNode::attribute).bytes;
      add_weight(node.outputs[0], find_field(attribute, InAttribute::tensor).bytes);
    }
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

  Graph graph_;
  std::unordered_map<Text, int> indices_;
};

}  // namespace

Graph read_onnx_graph(const std::filesystem::path& path) {
  return with_onnx_file(path, [](const proto::Message& file) {
    return Summarizer().summarize(OnnxDocument::parse(file));
  });
}

std::string instrument_onnx(const std::filesystem::path& path,
                            std::span<const std::string> outputs) {
  OnnxDocument model = with_onnx_file(path, OnnxDocument::parse);
  for (std::size_t i = 0; i < model.nodes.size(); ++i) {
    model.nodes[i].name = fmt::format("{}{}.", kIndexMark, i);
  }
  for (const std::string& output : outputs) {
    if (output.starts_with(kShapeMark)) {
      model.nodes.push_back({"Shape", {output.substr(kShapeMark.size())}, {output}});
    }
    model.outputs.push_back({output});
  }
  return model.encode();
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
