#pragma once

// The keys that a model's metadata implies. They rank above a preset's, and below the recipe's.

#include "pipeline/entry.h"
#include "pipeline/model_source.h"

namespace foveal {

inline constexpr std::string_view kMetadataOrigin = "the model's metadata";

/// Adds the preset and the fit of an Ultralytics export.
void add_ultralytics_defaults(const ModelInfo& model, Entries& entries);

/// Adds the normalisation of a TFLite model, unless the recipe states one.
void add_tflite_defaults(const ModelInfo& model, Entries& entries);

/// Throws `bad_recipe` for an Ultralytics task that has no decoder.
void require_known_task(const ModelInfo& model);

/// What the metadata says of a YOLO's one output.
struct NotedYolo {
  Entries keys;
  bool pads_list = false;
  /// That of an export with nms=True.
  std::optional<float> score_floor;
};

NotedYolo noted_yolo(const ModelSource& source);

}  // namespace foveal
