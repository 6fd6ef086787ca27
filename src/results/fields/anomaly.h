#pragma once

#include <span>

#include "foveal/preprocess.h"
#include "foveal/result.h"

namespace foveal {

/// The label of each region.
inline constexpr const char* kAnomalyLabel = "anomaly";

/// Scores from 0 to 1, row by row.
struct AnomalyCells {
  Size size;
  std::span<const float> scores;
  /// The part of the model's input that they lie over.
  Box covers;
};

/// Enlarges them bilinearly to an Anomaly's map.
Image anomaly_map(const AnomalyCells& cells, const Geometry& geometry);

/// Sets the detections from the result's anomaly: none up to the threshold, and above it at least
/// one, whatever the map holds. So the rules of a verdict can count them.
void find_anomalous_regions(Result& result, int most);

}  // namespace foveal
