#pragma once

#include <filesystem>
#include <span>

#include "graph/graph.h"

namespace foveal {

/// Needs no runtime. A file that is cut off or damaged is `bad_model`.
///
/// `metadata` has the entries that are text; from TFLite metadata the "name", "description",
/// "version", "author" and "license", and the first input's "mean" and "std"; and from the archive
/// that may follow the model, its label file as "labels" and the entries of its metadata.json.
Graph read_tflite_graph(const std::filesystem::path& path);

/// The model with these tensors as further outputs: by name, or as "#7" by index. The copy has
/// neither signatures nor an archive of labels.
std::vector<std::uint8_t> instrument_tflite(const std::filesystem::path& path,
                                            std::span<const std::string> outputs);

}  // namespace foveal
