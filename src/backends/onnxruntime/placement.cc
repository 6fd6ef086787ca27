#include "backends/onnxruntime/placement.h"

#include <algorithm>
#include <cstdlib>

#include "graph/onnx.h"

namespace foveal::onnxruntime {
namespace {

bool keeps_record() { return runtime().api_version >= 24; }

PlacedNode node_named(std::string_view name, std::string type, std::string provider) {
  const std::optional index = instrumented_index(name);
  return {.name = std::string(index ? "" : name),
          .index = index,
          .type = std::move(type),
          .provider = std::move(provider)};
}

std::vector<PlacedNode> from_record(const OrtSession* session) {
  const OrtEpAssignedSubgraph* const* subgraphs = nullptr;
  const auto count = get<std::size_t>(api().Session_GetEpGraphAssignmentInfo, session, &subgraphs);
  std::vector<PlacedNode> nodes;
  std::map<std::string, bool> compiles;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string provider = get<const char*>(api().EpAssignedSubgraph_GetEpName, subgraphs[i]);
    const OrtEpAssignedNode* const* members = nullptr;
    const auto size = get<std::size_t>(api().EpAssignedSubgraph_GetNodes, subgraphs[i], &members);
    // A provider with a kernel for each node reports each as a subgraph, which is no partition.
    compiles[provider] = compiles[provider] || size > 1;
    for (const OrtEpAssignedNode* member : std::span(members, size)) {
      nodes.push_back(node_named(get<const char*>(api().EpAssignedNode_GetName, member),
                                 get<const char*>(api().EpAssignedNode_GetOperatorType, member),
                                 provider));
      nodes.back().partition = i;
    }
  }
  for (PlacedNode& node : nodes) {
    node.partition = compiles[node.provider] ? node.partition : std::nullopt;
  }
  return nodes;
}

/// " Node(s) placed on [PROVIDER]. Number of nodes: N", and then "  TYPE (NAME)" for each.
std::vector<PlacedNode> from_log(std::span<const std::string> lines) {
  std::vector<PlacedNode> nodes;
  std::size_t described = 0;
  for (const std::string& line : lines) {
    if (line.find("placed on [") != std::string::npos) {
      const std::size_t open = line.find('[') + 1;
      described = nodes.size();
      nodes.resize(described + std::strtoul(&line[line.rfind(' ')], nullptr, 10),
                   {.provider = line.substr(open, line.find(']') - open)});
    } else if (const std::size_t open = line.find(" (", 2);
               described < nodes.size() && line.starts_with("  ") && open != std::string::npos) {
      nodes[described] = node_named(line.substr(open + 2, line.size() - open - 3),
                                    line.substr(2, open - 2), nodes[described].provider);
      ++described;
    }
  }
  return nodes;
}

}  // namespace

PlacementRecorder::PlacementRecorder(OrtSessionOptions* options) {
  check(keeps_record()
            ? api().AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1")
            : api().SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_VERBOSE));
}

std::vector<PlacedNode> PlacementRecorder::nodes(const OrtSession* session,
                                                 std::span<const Provider> providers) const {
  std::vector<PlacedNode> nodes = keeps_record() ? from_record(session) : from_log(log_.lines);
  for (PlacedNode& node : nodes) {
    const auto found = std::ranges::find(providers, node.provider, &Provider::name);
    node.device = found == providers.end() ? "cpu" : found->device;
  }
  return nodes;
}

}  // namespace foveal::onnxruntime
