#include "bringup/inspect/partitions.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

namespace foveal::inspect {
namespace {

constexpr int kNone = -1;

bool share_provider(const PlacedNode& a, const PlacedNode& b) {
  return a.provider == b.provider && a.device == b.device;
}

/// A placed node reads a tensor that another makes.
struct Edge {
  int from;
  int to;
  int tensor;
};

/// A node that the runtime removed passes its first live input on: it was fused with that one's
/// maker, or was an identity. One that only reads a shape has become a constant.
std::vector<Edge> list_edges(const Graph& graph, const std::vector<PlacedNode>& nodes) {
  std::vector<int> placed(graph.nodes.size(), kNone);
  for (int i = 0; i < std::ssize(nodes); ++i) {
    if (const std::optional index = nodes[i].index) {
      placed[*index] = i;
    }
  }
  std::vector<int> maker(graph.tensors.size(), kNone);
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const GraphNode& node = graph.nodes[i];
    int owner = placed[i];
    for (const int input : node.inputs) {
      if (placed[i] != kNone && maker[input] != kNone) {
        edges.push_back({maker[input], placed[i], input});
      } else if (owner == kNone && node.type != "Shape" && node.type != "Size") {
        owner = maker[input];
      }
    }
    for (const int output : node.outputs) {
      maker[output] = owner;
    }
  }
  return edges;
}

/// As TFLite does it: the first node that can run opens a partition, which takes all of its kind
/// that can run or come to. `order` is topological.
std::vector<Partition> group(const std::vector<PlacedNode>& nodes, std::vector<int> order,
                             const std::vector<Edge>& edges) {
  std::vector<std::vector<int>> makers(nodes.size());
  for (const Edge& edge : edges) {
    makers[edge.to].push_back(edge.from);
  }
  std::vector<bool> done(nodes.size());
  std::vector<Partition> partitions;
  const auto is_ready = [&](int i) {
    return std::ranges::all_of(makers[i], [&](int maker) {
      // A partition that the runtime made runs whole, so only what comes from outside counts.
      return done[maker] || (nodes[i].partition && nodes[maker].partition == nodes[i].partition);
    });
  };
  while (!order.empty()) {
    const auto can_open = [&](int i) {
      return is_ready(i) && (!nodes[i].partition || std::ranges::all_of(order, [&](int other) {
               return nodes[other].partition != nodes[i].partition || is_ready(other);
             }));
    };
    const auto found = std::ranges::find_if(order, can_open);
    const PlacedNode& first = nodes[found == order.end() ? order.front() : *found];
    Partition& partition = partitions.emplace_back(first.provider, first.device);
    std::erase_if(order, [&](int i) {
      done[i] = share_provider(nodes[i], first) && nodes[i].partition == first.partition &&
                (first.partition || is_ready(i));
      if (done[i]) {
        partition.nodes.push_back(i);
      }
      return static_cast<bool>(done[i]);
    });
  }
  return partitions;
}

std::vector<int> find_cuts(const Placement& placement, const std::vector<int>& order,
                           const std::vector<Edge>& edges, std::string_view own_kernels) {
  const bool has_accelerator = placement.accelerated() > 0;
  const auto leads = [&](int i) {
    const PlacedNode& node = placement.nodes[i];
    return has_accelerator ? node.device != "cpu" : node.provider != own_kernels;
  };
  std::vector<bool> follows(placement.nodes.size());
  std::vector<bool> precedes(placement.nodes.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const Edge& early = edges[i];
    const Edge& late = edges[edges.size() - 1 - i];
    follows[early.to] = follows[early.to] || follows[early.from] || leads(early.from);
    precedes[late.from] = precedes[late.from] || precedes[late.to] || leads(late.to);
  }
  std::vector<int> cuts;
  std::ranges::copy_if(order, std::back_inserter(cuts),
                       [&](int i) { return !leads(i) && follows[i] && precedes[i]; });
  return cuts;
}

std::optional<std::int64_t> size_in_file(const GraphTensor& tensor) {
  if (!tensor.dtype || !tensor.shape) {
    return std::nullopt;
  }
  auto bytes = static_cast<std::int64_t>(size_of(*tensor.dtype));
  for (const std::int64_t length : *tensor.shape) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      return std::nullopt;
    }
  }
  return bytes;
}

std::vector<Crossing> find_crossings(const Graph& graph, const std::vector<PlacedNode>& nodes,
                                     const std::vector<Edge>& edges) {
  std::vector<Crossing> crossings;
  std::set<std::pair<int, std::string>> seen;
  for (const auto [from, to, tensor] : edges) {
    if (!share_provider(nodes[from], nodes[to]) &&
        seen.emplace(tensor, nodes[to].provider).second) {
      crossings.push_back(
          {tensor, nodes[from].provider, nodes[to].provider, size_in_file(graph.tensors[tensor])});
    }
  }
  return crossings;
}

std::vector<Partition> list_shares(const std::vector<PlacedNode>& nodes) {
  std::vector<Partition> shares;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const auto share = std::ranges::find_if(shares, [&](const Partition& one) {
      return share_provider(nodes[one.nodes[0]], nodes[i]);
    });
    (share == shares.end() ? shares.emplace_back(nodes[i].provider, nodes[i].device) : *share)
        .nodes.push_back(i);
  }
  return shares;
}

}  // namespace

int Placement::accelerated() const {
  return static_cast<int>(
      std::ranges::count_if(nodes, [](const auto& node) { return node.device != "cpu"; }));
}

std::optional<std::int64_t> Placement::crossing_bytes() const {
  if (!crossings) {
    return std::nullopt;
  }
  std::int64_t total = 0;
  for (const Crossing& crossing : *crossings) {
    if (!crossing.bytes || __builtin_add_overflow(total, *crossing.bytes, &total)) {
      return std::nullopt;
    }
  }
  return total;
}

Placement analyse(const Graph& graph, std::vector<PlacedNode> nodes, std::string_view own_kernels) {
  for (PlacedNode& node : nodes) {
    if (node.index && std::cmp_less(*node.index, graph.nodes.size())) {
      node.name = graph.nodes[*node.index].name;
    } else {
      node.index.reset();
    }
  }
  // Those that the runtime added come last.
  std::ranges::stable_sort(nodes, {},
                           [](const PlacedNode& node) { return node.index.value_or(INT_MAX); });
  Placement placement{.shares = list_shares(nodes)};
  placement.nodes = std::move(nodes);
  const std::vector<PlacedNode>& placed = placement.nodes;
  if (placement.shares.size() == 1 && !placed.front().partition) {
    placement.partitions = placement.shares;
    placement.crossings.emplace();
    return placement;
  }
  const bool is_opaque = std::ranges::any_of(
      placement.shares, [&](const Partition& share) { return !placed[share.nodes[0]].index; });
  if (is_opaque && !graph.nodes.empty()) {
    return placement;
  }

  std::vector<int> order;
  std::vector<Edge> edges = list_edges(graph, placed);
  for (int i = 0; i < std::ssize(placed) && (is_opaque || placed[i].index); ++i) {
    order.push_back(i);
    if (is_opaque && i > 0) {
      edges.push_back({i - 1, i, kNone});
    }
  }
  placement.partitions = group(placed, order, edges);
  placement.cuts = find_cuts(placement, order, edges, own_kernels);
  if (!is_opaque) {
    placement.crossings = find_crossings(graph, placed, edges);
  }
  return placement;
}

}  // namespace foveal::inspect
