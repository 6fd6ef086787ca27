#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "graph/graph.h"

namespace foveal::inspect {

/// Operators that one provider runs without waiting for another.
struct Partition {
  std::string provider;
  std::string device;
  /// Indices into Placement::nodes.
  std::vector<int> nodes;
};

/// A tensor that one provider makes and another reads.
struct Crossing {
  /// An index into Graph::tensors.
  int tensor = 0;
  std::string from;
  std::string to;
  std::optional<std::int64_t> bytes;
};

struct Placement {
  /// What really runs. A runtime may have folded or fused some of the file's nodes away.
  std::vector<PlacedNode> nodes;
  /// All of each provider's nodes as one, for each provider, in the order of their first.
  std::vector<Partition> shares;
  /// In an order in which they can run. Empty where the runtime tells too little.
  std::vector<Partition> partitions;
  /// Unset where the graph is unknown.
  std::optional<std::vector<Crossing>> crossings;
  /// The CPU's nodes that wait for an accelerator, and that an accelerator waits for. With no
  /// accelerator, the same for the runtime's own kernels and any other provider.
  std::vector<int> cuts;

  [[nodiscard]] int accelerated() const;
  /// Unset if the size of any is unknown.
  [[nodiscard]] std::optional<std::int64_t> crossing_bytes() const;
};

/// `own_kernels` is the provider that gets what no other takes. With no nodes in `graph`, the
/// placed ones are taken to run one after the other.
Placement analyse(const Graph& graph, std::vector<PlacedNode> nodes, std::string_view own_kernels);

}  // namespace foveal::inspect
