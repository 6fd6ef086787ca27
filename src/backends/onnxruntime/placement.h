#pragma once

#include "backends/onnxruntime/providers.h"

namespace foveal::onnxruntime {

/// Learns which provider got each node of a session that this thread creates while it lives.
///
/// From 1.24 on the runtime keeps a record. Before, its log has the nodes, but not those inside a
/// partition that a provider compiled, and none if one provider got them all.
class PlacementRecorder {
 public:
  explicit PlacementRecorder(OrtSessionOptions* options);

  /// Where the log names no nodes, there is one with no type for each that it counts.
  [[nodiscard]] std::vector<PlacedNode> nodes(const OrtSession* session,
                                              std::span<const Provider> providers) const;

 private:
  LogCapture log_;
};

}  // namespace foveal::onnxruntime
