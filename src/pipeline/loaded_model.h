#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pipeline/cascade/keys.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/preprocessing/further_inputs.h"
#include "pipeline/settings.h"
#include "tasks/decoding.h"

namespace foveal {

class LaterModel;
/// One for each [[then]].
using LaterModels = std::vector<std::shared_ptr<LaterModel>>;

/// What a recipe's keys come to for one model.
struct Resolved {
  std::filesystem::path model;
  ReadPlan reading;
  /// `input.reduce`.
  int reduce = 1;
  PreprocessOptions preprocess;
  BakedOptions baked;
  std::vector<FurtherInput> further_inputs;
  TileOptions tile;
  Decoding decoding;
  RunOptions run;
  Cpus pinned_cpus;
  CodeOptions codes;
  /// Those of the decoding, and what codes and later models add.
  std::vector<FieldInfo> fields;
};

/// A model and its resolved recipe, which any number of executors share.
struct LoadedModel {
  /// What its executors pass on to each other.
  struct Shared {
    std::mutex mutex;
    /// That of the probe runs, until an executor takes it.
    std::unique_ptr<Session> spare_session;
    /// The outcome of the batch proof, which one executor runs for all. It is 0 until then.
    int verified_batch = 0;
  };

  const Entries entries;
  const std::shared_ptr<Model> model;
  /// As in a Result.
  const int fallback = 0;
  const Resolved resolved;
  const LaterModels later;
  std::unique_ptr<Shared> shared = std::make_unique<Shared>();
};

/// What the results are for.
struct Purpose {
  /// These three are as in Evidence.
  bool is_judged = false;
  bool limits_scores = false;
  bool allows_coarse_scores = false;
  /// It runs on crops, of which one frame has several for a batch.
  bool takes_crops = false;
};

/// Adds what the model fixes to the recipe's keys, and checks them.
LoadedModel resolve_model(const OpenModel& opened, const Purpose& purpose, LaterModels later = {});

/// The recipe's labels, or else the model's own, or none.
std::vector<std::string> resolve_labels(const ModelSettings& settings, const ModelInfo& model);

}  // namespace foveal
