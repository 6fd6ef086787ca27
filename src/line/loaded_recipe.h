#pragma once

#include <memory>
#include <optional>

#include "foveal/description.h"
#include "line/judge.h"
#include "pipeline/cascade/later_model.h"

namespace foveal {

/// How the models of a recipe's [[then]] tables are loaded.
struct LaterLoading {
  int max_streams = 1;
  ModelLoader load = load_model;
  LaterModel::Retry retry;
  /// A verdict rests on them, whether or not they have rules of their own.
  bool is_judged = false;
};

/// All the choices of the recipe can share them.
LaterModels load_later(const Entries& entries, LaterLoading how = {});

/// One choice of a recipe, ready to run: its model, and what follows each result.
struct LoadedRecipe : LoadedModel {
  /// A tool that `diagnoses` also takes a model whose quantisation is known to lose objects.
  explicit LoadedRecipe(const OpenModel& opened, bool diagnoses = false);
  /// The rules add to the `purpose`.
  LoadedRecipe(const OpenModel& opened, LaterModels its_later, Purpose purpose = {});

  /// Runs one part, and gives it its verdict.
  [[nodiscard]] Result run_and_judge(Executor& executor, const FramePart& part) const;
  /// Does nothing for a recipe with no verdicts.
  std::optional<FrameViews> add_verdict(const FramePart& part, Result& result) const;

  [[nodiscard]] Description describe(std::size_t batch) const;

  /// Null for a recipe with no [track], and for one with no verdicts. They may outlive this.
  std::shared_ptr<const TrackPlan> tracks;
  std::shared_ptr<const Judge> judge;
};

}  // namespace foveal
