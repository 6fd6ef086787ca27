#pragma once

#include <filesystem>

#include "graph/graph.h"

namespace foveal {

/// Needs no runtime. A file that is cut off or damaged is `bad_model`.
///
/// `metadata` has the entries that are text; from TFLite metadata the "name", "description",
/// "version", "author" and "license", and the first input's "mean" and "std"; and as "labels" the
/// label file in the archive that may follow the model.
Graph read_tflite_graph(const std::filesystem::path& path);

}  // namespace foveal
