#include "tasks/anomalib.h"

#include <cmath>
#include <optional>

#include "core/fail.h"
#include "recipe/parser.h"
#include "recipe/values.h"
#include "tasks/metadata.h"
#include "tasks/presets.h"

namespace foveal {
namespace {

/// That of an NCHW tensor, if it is fixed.
std::optional<Size> fixed_size(const Shape& shape) {
  if (shape.size() != 4 || shape[2] <= 0 || shape[3] <= 0) {
    return std::nullopt;
  }
  return Size{static_cast<int>(shape[3]), static_cast<int>(shape[2])};
}

/// What the graph resizes its input to before the network.
std::optional<Size> resized_size(const Graph& graph) {
  for (const GraphNode& node : graph.nodes) {
    if (node.type == "Conv" || node.type == "MatMul") {
      break;
    }
    if (node.type == "Resize" && !node.outputs.empty()) {
      return fixed_size(graph.tensors[node.outputs[0]].shape.value_or(Shape()));
    }
  }
  return std::nullopt;
}

/// It is 0.5 unless the model was given another sensitivity.
std::optional<float> label_threshold(const Graph& graph) {
  for (const GraphNode& node : graph.nodes) {
    if (node.type == "Greater" && node.inputs.size() == 2 && !node.outputs.empty() &&
        graph.tensors[node.outputs[0]].name == kAnomalibLabel) {
      return graph.tensors[node.inputs[1]].value;
    }
  }
  return std::nullopt;
}

/// The keys of the size that the model was trained at, and of the part that it then kept.
///
/// Training resizes with antialiasing and the graph without, so the graph must have nothing left to
/// resize.
std::string geometry_keys(const ModelInfo& model, const Graph& graph, const Entries& entries) {
  const Shape& image = model.inputs[image_index(model)].shape;
  // A baked model takes frames, and its recipe has these keys.
  if (image.size() != 4 || image[1] != 3 || has_table(entries, "baked")) {
    return "";
  }
  const std::optional input = fixed_size(image);
  const std::optional resized = resized_size(graph);
  if (input && resized && *input != *resized &&
      find_entry(entries, "preprocess.resize") == nullptr) {
    fail(
        ErrorCode::bad_model,
        "this export takes {0}x{1} and resizes that to {2}x{3} without the antialiasing of its "
        "training, which changes scores and verdicts; export it with input_size=({3}, {2}) or with "
        "none. To run it all the same, set preprocess.resize",
        input->width, input->height, resized->width, resized->height);
  }
  const std::optional size = resized ? resized : input;
  if (!size) {
    return "";
  }
  std::string toml =
      input ? "" : fmt::format("preprocess.size = [{}, {}]\n", size->width, size->height);
  const auto output = std::ranges::find(model.outputs, kAnomalibMap, &TensorInfo::name);
  const Size map =
      output != model.outputs.end() ? fixed_size(output->shape).value_or(*size) : *size;
  if (map != *size && map.width <= size->width && map.height <= size->height) {
    toml += fmt::format("decode.centre_crop = [{}, {}]\n", 1.0 * map.width / size->width,
                        1.0 * map.height / size->height);
  }
  return toml;
}

}  // namespace

void add_anomalib_defaults(const ModelInfo& model, const std::function<Graph()>& read_graph,
                           Entries& entries) {
  const std::string preset = preset_named_in(entries);
  const Entry* type = find_entry(entries, "decode.type");
  const bool is_anomaly = type == nullptr || values::read_word(*type) == "anomaly";
  if (!has_anomalib_outputs(model) || (preset.empty() ? !is_anomaly : preset != "anomalib")) {
    return;
  }
  std::string toml = preset.empty() ? "preset = 'anomalib'\n" : "";
  const Graph graph = read_graph();
  toml += geometry_keys(model, graph, entries);
  if (const std::optional threshold = label_threshold(graph);
      threshold && is_anomaly && find_entry(entries, "decode.raw_threshold") == nullptr) {
    if (std::isnan(*threshold) || *threshold < 0 || *threshold >= 1) {
      fail(ErrorCode::bad_model, "the export's threshold is {}, which no score passes", *threshold);
    }
    toml += fmt::format("decode.score = {}\n", *threshold);
  }
  Entries implied = parse_keys(toml, kByAnomalibGraph);
  entries.insert(entries.begin(), implied.begin(), implied.end());
}

}  // namespace foveal
