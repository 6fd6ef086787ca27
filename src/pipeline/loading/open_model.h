#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/cpus.h"
#include "foveal/recipe.h"
#include "pipeline/loading/model_source.h"
#include "recipe/entry.h"

namespace foveal {

/// A model that a runtime has loaded, before its preprocessing and its decoding are resolved.
struct OpenModel {
  /// With those that the model's metadata implies.
  Entries entries;
  /// With the threads and the streams resolved.
  RunOptions run;
  /// What `run.cpus` comes to.
  Cpus pinned_cpus;
  std::shared_ptr<Model> model;
  std::unique_ptr<const ModelSource> source;
  /// As in a Result.
  int fallback = 0;
};

/// Loads the model of those keys and no other. A compiled one may be made from one of the recipe's
/// `other_models`.
OpenModel open_entries(Entries entries, int max_streams, const ModelLoader& load,
                       const std::vector<std::filesystem::path>& other_models = {});

/// The first of a recipe and its fallbacks whose runtime and device are there.
/// `max_streams` is how many frames the caller can have in flight. Each fallback taken is a
/// warning.
OpenModel open_model(const Recipe& recipe, int max_streams, bool record_placement = false);

}  // namespace foveal
