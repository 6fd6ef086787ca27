#include "bringup/inspect/inspect.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "graph/compiled_model.h"
#include "graph/onnx.h"
#include "graph/tflite.h"
#include "line/loaded_recipe.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/settings.h"
#include "pipeline/stages/staged_model.h"
#include "tasks/decoding.h"

namespace foveal::inspect {
namespace {

namespace fs = std::filesystem;

Report read_file(const fs::path& path) {
  Report report{path, detect_model_format(path)};
  std::error_code unknown;
  report.bytes = fs::file_size(path, unknown);
  if (report.format == ModelFormat::onnx) {
    report.graph = read_onnx_graph(path);
  } else if (report.format == ModelFormat::tflite) {
    report.graph = read_tflite_graph(path);
  } else {
    CompiledModel compiled = read_compiled_model(path, report.format);
    report.graph = std::move(compiled.interface);
    report.compiled_for = compiled.chip;
    if (!compiled.compiler_version.empty()) {
      report.graph.versions.emplace_back("compiler", compiled.compiler_version);
    }
  }
  for (const GraphNode& node : report.graph.nodes) {
    report.compiled_for = node.compiled_for.empty() ? report.compiled_for : node.compiled_for;
  }
  return report;
}

/// A runtime knows the shapes that a file leaves open, and all of a compiled model's tensors.
void complete(Graph& graph, std::vector<int>& listed, const std::vector<TensorInfo>& known) {
  if (graph.nodes.empty()) {
    listed.clear();
    for (const TensorInfo& tensor : known) {
      listed.push_back(static_cast<int>(graph.tensors.size()));
      graph.tensors.push_back({tensor.name, tensor.dtype, tensor.shape, tensor.quantization});
    }
  }
  for (std::size_t i = 0; i < std::min(listed.size(), known.size()); ++i) {
    GraphTensor& tensor = graph.tensors[listed[i]];
    if ((!tensor.shape || tensor.shape->empty()) && !known[i].shape.empty()) {
      tensor.shape = known[i].shape;
    }
  }
}

/// Each operator that holds compiled code is one partition, and all others stay on the CPU.
std::vector<PlacedNode> place_as_compiled(const Graph& graph) {
  std::vector<PlacedNode> nodes;
  for (const GraphNode& node : graph.nodes) {
    const int index = static_cast<int>(nodes.size());
    const bool is_compiled = !node.compiled_for.empty();
    nodes.push_back({.index = index,
                     .type = node.type,
                     .provider = is_compiled ? node.compiled_for : "tflite",
                     .device = is_compiled ? "npu" : "cpu",
                     .partition = is_compiled ? std::optional(index) : std::nullopt});
  }
  return nodes;
}

/// A batch of one, and the recipe's size where the height and the width are dynamic.
std::optional<Shape> example_shape(Shape shape, Size size) {
  if (!shape.empty()) {
    shape[0] = shape[0] < 0 ? 1 : shape[0];
  }
  const auto dynamic = std::ranges::count(shape, -1);
  if (dynamic == 2 && size != Size{}) {
    *std::ranges::find(shape, -1) = size.height;
    *std::ranges::find(shape, -1) = size.width;
  } else if (dynamic > 0) {
    return std::nullopt;
  }
  return shape;
}

/// Few ONNX files give the shapes between their nodes, so this runs the model once on the CPU.
std::map<int, std::int64_t> measure_bytes(const Settings& settings, const Graph& graph,
                                          std::span<const int> tensors) {
  RunOptions run{.custom_ops = settings.run.custom_ops,
                 .threads = settings.run.threads,
                 .streams = 1,
                 .optimization = Optimization::none};
  for (const int tensor : tensors) {
    const std::string& name = graph.tensors[tensor].name;
    if (std::ranges::count(graph.outputs, tensor) + std::ranges::count(run.extra_outputs, name) ==
        0) {
      run.extra_outputs.push_back(name);
    }
  }
  const std::unique_ptr<Model> model = load_model(settings.model.path, run);
  const std::unique_ptr<Session> session = model->open_session();
  for (std::size_t i = 0; i < model->info().inputs.size(); ++i) {
    const std::optional shape =
        example_shape(model->info().inputs[i].shape, settings.preprocess.size);
    if (!shape) {
      fail(ErrorCode::bad_recipe, "the input's size is dynamic; set preprocess.size");
    }
    session->input(i, *shape);
  }
  const std::span<const TensorView> outputs = session->run();
  std::map<int, std::int64_t> bytes;
  for (const int tensor : tensors) {
    const auto& listed = model->info().outputs;
    const TensorView& output =
        outputs[std::ranges::find(listed, graph.tensors[tensor].name, &TensorInfo::name) -
                listed.begin()];
    bytes[tensor] = static_cast<std::int64_t>(output.element_count() * size_of(output.dtype));
  }
  return bytes;
}

/// `settings` are those that this one model was loaded with.
void add_runtime_view(const Model& model, const Settings& settings, Report& report) {
  constexpr std::string_view kOwnKernels = "CPUExecutionProvider";
  report.backend = model.backend();
  report.device = model.device();
  complete(report.graph, report.graph.inputs, model.info().inputs);
  complete(report.graph, report.graph.outputs, model.info().outputs);
  report.graph.metadata.insert(model.info().metadata.begin(), model.info().metadata.end());
  std::vector<PlacedNode> nodes = model.placement();
  if (nodes.empty()) {
    return;
  }
  const bool is_onnx = report.format == ModelFormat::onnx;
  Placement& placement = report.placement.emplace(
      analyse(report.graph, std::move(nodes), is_onnx ? kOwnKernels : report.backend));
  if (!is_onnx) {
    return;
  }
  bool has_failed = false;
  const Measure measure = [&](std::span<const int> tensors) -> std::map<int, std::int64_t> {
    try {
      return measure_bytes(settings, report.graph, tensors);
    } catch (const Error& error) {
      if (!std::exchange(has_failed, true)) {
        warn(fmt::format("cannot tell how many bytes cross: {}", error.what()));
      }
      return {};
    }
  };
  if (placement.crossings && !placement.crossing_bytes()) {
    std::vector<int> tensors(placement.crossings->size());
    std::ranges::transform(*placement.crossings, tensors.begin(), &Crossing::tensor);
    const std::map<int, std::int64_t> bytes = measure(tensors);
    for (Crossing& crossing : *placement.crossings) {
      crossing.bytes = bytes.empty() ? crossing.bytes : bytes.at(crossing.tensor);
    }
  }
  report.suggestion = cut_for_placement(report.graph, placement, kOwnKernels, measure);
}

/// `model` is null if it did not load.
Report describe_model(const Model* model, const Settings& settings) {
  Report report = read_file(settings.model.path);
  if (model != nullptr) {
    add_runtime_view(*model, settings, report);
  } else if (!report.compiled_for.empty() && !report.graph.nodes.empty()) {
    report.placement = analyse(report.graph, place_as_compiled(report.graph), "tflite");
  }
  if (report.format == ModelFormat::onnx && !report.suggestion) {
    report.suggestion = cut_for_decoding(report.graph);
  }
  return report;
}

Report describe_stages(const Model* model, const std::vector<ModelStage>& stages,
                       Settings settings) {
  const auto* staged = dynamic_cast<const StagedModel*>(model);
  std::vector<Report> reports;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    settings.model.path = stages[i].model;
    settings.run = stages[i].run;
    reports.push_back(
        describe_model(staged != nullptr ? staged->stages()[i].loaded.get() : nullptr, settings));
    reports.back().suggestion.reset();
  }
  Report first = std::move(reports.front());
  std::move(reports.begin() + 1, reports.end(), std::back_inserter(first.later_stages));
  return first;
}

/// A bare model with no metadata has no decoder to tell of.
void add_decoding(const OpenModel& opened, Report& report) {
  if (!names_decoder(opened.entries)) {
    return;
  }
  try {
    report.decoding = LoadedRecipe(opened).resolved.decoding.settled;
  } catch (const Error& error) {
    report.question = error;
  }
}

bool names_a_runtime(const RunOptions& run) {
  return !run.backend.empty() || !run.device.empty() || !run.providers.empty() ||
         !run.custom_ops.empty();
}

Counts count_types(std::vector<std::string> types) {
  std::map<std::string, int> tally;
  for (std::string& type : types) {
    ++tally[std::move(type)];
  }
  tally.erase("");
  Counts counts(tally.begin(), tally.end());
  std::ranges::stable_sort(counts, std::greater(), &Counts::value_type::second);
  return counts;
}

}  // namespace

Report inspect(const Recipe& recipe) {
  const Settings settings = read_settings(recipe.keys().main);
  std::optional<OpenModel> opened;
  std::optional<Error> obstacle;
  try {
    opened = open_model(recipe, 1, /*record_placement=*/true);
  } catch (const Error& error) {
    const bool was_asked =
        names_a_runtime(settings.run) ||
        std::ranges::any_of(resolve_stages(recipe.keys().main, settings.run), [](auto& stage) {
          // A compiled body is described on a PC too, though its head names the CPU.
          return stage.run.device != "cpu" && names_a_runtime(stage.run);
        });
    if (error.code() == ErrorCode::bad_recipe ||
        (was_asked && error.code() != ErrorCode::bad_model)) {
      throw;
    }
    obstacle = error;
  }
  const Model* model = opened ? opened->model.get() : nullptr;
  Settings used = opened ? read_settings(opened->entries) : settings;
  used.run = opened ? opened->run : used.run;
  const std::vector stages =
      resolve_stages(opened ? opened->entries : recipe.keys().main, used.run);
  Report report =
      stages.empty() ? describe_model(model, used) : describe_stages(model, stages, used);
  report.obstacle = obstacle;
  if (opened) {
    add_decoding(*opened, report);
  }
  return report;
}

Counts count_operators(const Graph& graph) {
  std::vector<std::string> types(graph.nodes.size());
  std::ranges::transform(graph.nodes, types.begin(), &GraphNode::type);
  return count_types(std::move(types));
}

Counts count_operators(const Placement& placement, std::span<const int> nodes) {
  std::vector<std::string> types(nodes.size());
  std::ranges::transform(nodes, types.begin(), [&](int i) { return placement.nodes[i].type; });
  return count_types(std::move(types));
}

}  // namespace foveal::inspect
