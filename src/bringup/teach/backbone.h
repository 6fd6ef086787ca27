#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bank/bank.h"
#include "pipeline/loading/open_model.h"

namespace foveal::teach {

/// The model that a taught recipe runs.
struct Backbone {
  Size input;
  /// With no witness yet.
  std::vector<bank::Layer> layers;
};

/// An input of the shape of what the model is to be shown, with as many pixels as suit a CPU.
Size input_for(Size area);

/// Writes an ONNX model's operators up to the layers that it chooses. The input has the `wanted`
/// size if the graph takes that, and otherwise the model's own.
Backbone cut_backbone(const OpenModel& whole, Size wanted, const std::filesystem::path& output);

/// Its recipe in the cache. The first call has `python` export it.
Recipe default_backbone(const std::string& python);

}  // namespace foveal::teach
