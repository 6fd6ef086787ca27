#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "tasks/task.h"

namespace foveal::tasks::anomaly {

struct AnomalyOptions {
  std::filesystem::path bank;
  std::optional<float> raw_threshold;
  /// Of the width, and then of the height if that differs.
  std::vector<double> centre_crop{1};
};

/// For a backbone, whose features are held against a bank.
MakeDecoder settle_bank(Settler& settler, const std::filesystem::path& file);

/// For a model that gives a score, a map or both.
MakeDecoder settle_scores(Settler& settler, const AnomalyOptions& own);

}  // namespace foveal::tasks::anomaly
