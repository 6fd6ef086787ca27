#pragma once

// The keys that a model's metadata implies. They rank above a preset's, and below the recipe's.

#include "backends/backend.h"
#include "graph/graph.h"
#include "recipe/entry.h"

namespace foveal {

/// Adds the preset, the fit and the task of an Ultralytics export.
void add_ultralytics_defaults(const ModelInfo& model, Entries& entries);

/// The origin of the entries of `add_anomalib_defaults`. A rewritten graph may no longer show them.
inline constexpr std::string_view kByAnomalibGraph = "anomalib's graph";

/// Adds the preset, the size, the crop and the threshold of an anomalib export. Only for that is
/// the graph asked for.
void add_anomalib_defaults(const ModelInfo& model, const std::function<Graph()>& read_graph,
                           Entries& entries);

/// Adds the normalisation of a TFLite model, unless the recipe states one.
void add_tflite_defaults(const ModelInfo& model, Entries& entries);

}  // namespace foveal
