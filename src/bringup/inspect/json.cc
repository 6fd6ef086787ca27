#include "io/json.h"

#include "bringup/inspect/inspect.h"

namespace foveal::inspect {
namespace {

Json describe(const GraphTensor& tensor) {
  Json json{{"name", tensor.name},
            {"dtype", tensor.dtype ? Json(name(*tensor.dtype)) : Json()},
            {"shape", or_null(tensor.shape)}};
  if (tensor.quantization) {
    json["scale"] = tensor.quantization->scale;
    json["zero_point"] = tensor.quantization->zero_point;
  }
  return json;
}

Json describe(const Placement& placement, const Graph& graph) {
  const auto node = [](const PlacedNode& one) {
    return Json{{"index", or_null(one.index)},
                {"name", one.name},
                {"type", one.type},
                {"provider", one.provider},
                {"device", one.device},
                {"microseconds", or_null(one.microseconds)}};
  };
  const auto group = [&](const Partition& one) {
    return Json{{"provider", one.provider},
                {"device", one.device},
                {"count", one.nodes.size()},
                {"operators", as_object(count_operators(placement, one.nodes))}};
  };
  const auto crossing = [&](const Crossing& one) {
    return Json{{"tensor", graph.tensors[one.tensor].name},
                {"from", one.from},
                {"to", one.to},
                {"bytes", or_null(one.bytes)}};
  };
  return {
      {"count", placement.nodes.size()},
      {"accelerated", placement.accelerated()},
      {"providers", as_array(placement.shares, group)},
      {"partitions", placement.partitions.empty() ? Json() : as_array(placement.partitions, group)},
      {"crossing_bytes", or_null(placement.crossing_bytes())},
      {"crossings", placement.crossings ? as_array(*placement.crossings, crossing) : Json()},
      {"cuts", as_array(placement.cuts, [&](int i) { return node(placement.nodes[i]); })},
      {"nodes", as_array(placement.nodes, node)}};
}

Json describe(const Report& report) {
  const Graph& graph = report.graph;
  const auto tensor = [&](int i) { return describe(graph.tensors[i]); };
  Json json{{"model", report.path.string()},
            {"format", name(report.format)},
            {"bytes", report.bytes},
            {"versions", as_object(graph.versions)},
            {"compiled_for", or_null(report.compiled_for)},
            {"inputs", as_array(graph.inputs, tensor)},
            {"outputs", as_array(graph.outputs, tensor)},
            {"metadata", as_object(graph.metadata)},
            {"operators", as_object(count_operators(graph))},
            {"backend", or_null(report.backend)},
            {"device", or_null(report.device)},
            {"placement", report.placement ? describe(*report.placement, graph) : Json()}};
  for (const auto& [subject, value, source] : report.decoding) {
    std::string name = subject;
    std::ranges::replace(name, ' ', '_');
    json["decoding"][name] = {{"value", value}, {"from", source}};
  }
  if (report.question) {
    json["question"] = json_of(*report.question);
  }
  if (report.obstacle) {
    json["obstacle"] = json_of(*report.obstacle);
  }
  if (const std::optional<Suggestion>& cut = report.suggestion) {
    json["suggested_cut"] = {{"at", cut->tensors}, {"reason", cut->reason}};
  }
  for (const Report& stage : report.later_stages) {
    json["later_stages"].push_back(describe(stage));
  }
  return json;
}

}  // namespace

std::string to_json(const Report& report) { return json_text(describe(report)); }

}  // namespace foveal::inspect
