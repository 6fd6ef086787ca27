#pragma once

#include "bringup/match/match.h"
#include "bringup/match/search.h"

namespace foveal::match {

struct Choice {
  PreprocessOptions options;
  /// One of the search's.
  const Trial* trial = nullptr;
  std::string preset;
};

/// Of all the recipes that a finished search allows: the nearest to `given`, which may be null, or
/// else a preset, or else the commonest.
Choice choose(const Search& search, const PreprocessOptions* given);

/// The keys in which the others would treat some image differently, and any flip but the stated.
std::vector<Doubt> list_doubts(const Search& search, const Choice& choice, Flip stated);

}  // namespace foveal::match
