#pragma once

// Reading the metadata of Ultralytics' exports.

#include <optional>
#include <string>
#include <string_view>

#include "tasks/decoding.h"

namespace foveal {

inline constexpr std::string_view kByMetadata = "the model's metadata";

/// A value of the metadata in lower case, and empty if it is absent.
std::string metadata_value(const ModelInfo& model, std::string_view key);

/// Such as "detect". Empty for a model that is no export of Ultralytics'.
std::string ultralytics_task_of(const ModelInfo& model);

bool is_rt_detr(const ModelInfo& model);

/// Throws `bad_recipe` for an Ultralytics task that has no decoder.
void require_known_task(const ModelInfo& model);

/// What an export's metadata says of its one table of boxes.
struct ExportedHead {
  /// Its rows are a finished list, padded to one length.
  bool is_list = false;
  bool in_fractions = false;
  /// That of an export with nms=True.
  std::optional<float> score_floor;
};

ExportedHead exported_head(const Evidence& evidence);

}  // namespace foveal
