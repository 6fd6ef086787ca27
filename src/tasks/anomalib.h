#pragma once

// What anomalib's exports tell of themselves. They have no metadata.

#include <algorithm>
#include <string_view>

#include "backends/backend.h"

namespace foveal {

inline constexpr std::string_view kAnomalibScore = "pred_score";
inline constexpr std::string_view kAnomalibLabel = "pred_label";
inline constexpr std::string_view kAnomalibMap = "anomaly_map";

inline bool has_anomalib_outputs(const ModelInfo& model) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(model.outputs, name, &TensorInfo::name) > 0;
  };
  return has(kAnomalibScore) && (has(kAnomalibLabel) || has(kAnomalibMap));
}

}  // namespace foveal
