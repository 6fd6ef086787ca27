#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "pipeline/preprocessing/baked.h"
#include "pipeline/preprocessing/keys.h"
#include "results/tile_grid.h"

namespace foveal {

/// The recipe's top level and its [model] table.
struct ModelSettings {
  int version = 1;
  std::string preset;
  std::filesystem::path path;
  /// At most one of these is set.
  std::filesystem::path labels_file;
  std::vector<std::string> labels;
};

/// The keys that a pipeline reads, as typed values, before any model is loaded. What a model makes
/// of them is a `Resolved`.
struct Settings {
  ModelSettings model;
  Stated<InputSettings> input;
  Stated<PreprocessSettings> preprocess;
  Stated<BakedOptions> baked;
  Stated<TileOptions> tile;
  RunOptions run;
  /// `run.cpus`.
  std::string cpus;

  /// For frames that get a verdict, or not.
  [[nodiscard]] ReadOptions read_options(bool is_judged) const;
};

/// From the preset's keys and then the entries.
Settings read_settings(const Entries& entries);

/// Appends the keys of this layer and of those below it.
void list_pipeline_keys(std::vector<KeyInfo>& keys);

}  // namespace foveal
