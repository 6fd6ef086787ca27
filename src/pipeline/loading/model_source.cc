#include "pipeline/loading/model_source.h"

#include <algorithm>
#include <cstdint>

#include "foveal/error.h"
#include "graph/onnx.h"
#include "graph/tflite.h"

namespace foveal {
namespace {

std::optional<ModelFormat> format_if_readable(const std::filesystem::path& file) {
  try {
    return detect_model_format(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Empty for a file with no graph that Foveal reads. Probe runs then take its place.
Graph graph_if_readable(const std::filesystem::path& file, std::optional<ModelFormat> format) {
  try {
    if (format == ModelFormat::onnx) {
      return read_onnx_graph(file);
    }
    return format == ModelFormat::tflite ? read_tflite_graph(file) : Graph();
  } catch (const Error&) {
    return {};
  }
}

/// The graph's tensor for one of the runtime's outputs: by name, or else by place.
std::optional<int> tensor_for(const Graph& graph, const ModelInfo& model, std::size_t output) {
  const auto named = std::ranges::find(graph.outputs, model.outputs[output].name,
                                       [&](int tensor) { return graph.tensors[tensor].name; });
  if (named != graph.outputs.end()) {
    return *named;
  }
  return graph.outputs.size() == model.outputs.size() ? std::optional(graph.outputs[output])
                                                      : std::nullopt;
}

/// A compiler may reorder the axes, add some of length 1, and fix the dynamic ones.
bool could_compile_to(const Shape& original, Shape compiled) {
  return std::ranges::all_of(original, [&](std::int64_t axis) {
    const auto found = std::ranges::find(compiled, axis);
    const bool is_there = found != compiled.end();
    if (is_there) {
      compiled.erase(found);
    }
    return is_there || axis <= 1;
  });
}

bool has_same_outputs(const Graph& graph, const ModelInfo& model) {
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const std::optional tensor = tensor_for(graph, model, i);
    if (!tensor ||
        !could_compile_to(graph.tensors[*tensor].shape.value_or(Shape()), model.outputs[i].shape)) {
      return false;
    }
  }
  return graph.outputs.size() == model.outputs.size();
}

}  // namespace

ModelSource::ModelSource(ModelInfo model, std::filesystem::path file,
                         std::span<const std::filesystem::path> others)
    : info_(std::move(model)), file_(std::move(file)), format_(format_if_readable(file_)) {
  const auto is_compiled = [&] {
    return graph().nodes.empty() || std::ranges::any_of(graph().nodes, [](const GraphNode& node) {
             return !node.compiled_for.empty();
           });
  };
  for (const std::filesystem::path& other : others) {
    if (is_borrowed_ || format_ == ModelFormat::onnx ||
        format_if_readable(other) != ModelFormat::onnx || !is_compiled()) {
      continue;
    }
    if (Graph original = graph_if_readable(other, ModelFormat::onnx);
        has_same_outputs(original, info_)) {
      info_.metadata.insert(original.metadata.begin(), original.metadata.end());
      graph_ = std::move(original);
      is_borrowed_ = true;
    }
  }
}

const Graph& ModelSource::graph() const {
  if (!graph_) {
    graph_ = graph_if_readable(file_, format_);
  }
  return *graph_;
}

const OutputOrigin& ModelSource::origin(std::size_t output) const {
  if (!origins_.contains(output)) {
    const std::optional tensor = tensor_for(graph(), info_, output);
    origins_[output] = tensor ? trace_output(graph(), *tensor) : OutputOrigin();
  }
  return origins_.at(output);
}

}  // namespace foveal
