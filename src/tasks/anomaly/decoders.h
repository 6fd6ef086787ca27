#pragma once

#include <filesystem>
#include <optional>

#include "tasks/task.h"

namespace foveal::tasks::anomaly {

/// For a backbone, whose features are held against a bank.
MakeDecoder settle_bank(Settler& settler, const std::filesystem::path& file);

/// For a model that gives a score, a map or both. With a `raw_threshold`, those are distances.
MakeDecoder settle_scores(Settler& settler, std::optional<float> raw_threshold);

}  // namespace foveal::tasks::anomaly
