#pragma once

#include <memory>

#include "foveal/description.h"
#include "line/judge.h"

namespace foveal {

/// One choice of a recipe, ready to run: its model, and what follows each result.
struct LoadedRecipe : LoadedModel {
  /// A tool that `diagnoses` also takes a model whose quantisation is known to lose objects.
  explicit LoadedRecipe(const OpenModel& opened, bool diagnoses = false);

  /// Runs one part, and gives it its verdict.
  [[nodiscard]] Result run_and_judge(Executor& executor, const FramePart& part) const;

  /// Does nothing for a recipe with no verdicts.
  void add_verdict(const FramePart& part, Result& result) const;

  [[nodiscard]] Description describe(std::size_t batch) const;

  /// Null for a recipe with no verdicts. It may outlive this.
  std::shared_ptr<const Judge> judge;
};

}  // namespace foveal
