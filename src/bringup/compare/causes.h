#pragma once

// Telling from two tensors why they differ.

#include <vector>

#include "bringup/compare/compare.h"

namespace foveal::compare {

/// Their `stage` is left at 0. `may_be_pixels` lets it blame a mean or a std.
std::vector<Cause> diagnose(const Aligned& pair, bool may_be_pixels);

/// Where a detector's one output has four columns of boxes, and then scores.
struct ScoreColumns {
  std::size_t axis = 0;
  std::int64_t end = 0;
};

/// Found from the values of either side: the scores lie from 0 to 1, and the boxes reach far
/// beyond.
std::optional<ScoreColumns> find_score_columns(const Aligned& pair);

/// The columns from `first` to before `end` on an axis.
Aligned columns_of(const Aligned& pair, std::size_t axis, std::int64_t first, std::int64_t end);

/// Whether quantising the whole output has left one side's scores only a few values.
std::optional<Cause> diagnose_scores(const Aligned& whole, const Aligned& scores);

}  // namespace foveal::compare
