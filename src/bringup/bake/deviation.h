#pragma once

#include "backends/backend.h"
#include "bringup/bake/bake.h"
#include "graph/onnx_document.h"
#include "io/raw.h"

namespace foveal::bake {

/// What to run on both sides.
struct Trial {
  /// The added operators alone.
  OnnxDocument front;
  RawFormat frames;
  /// What the front is to make of those frames.
  PreprocessOptions exact;
  ReadOptions reading;
};

/// Runs the front in ONNX Runtime beside the preprocessor. Images are stretched to the frames' size
/// and converted to their format.
Deviation measure_deviation(const Trial& trial, const std::vector<std::string>& inputs,
                            const Progress& progress);

/// The buffer for the first image of a model's one input, whose shape as a batch of one is `one`.
TensorView bind_first_image(Session& session, const ModelInfo& model, const Shape& one);

}  // namespace foveal::bake
