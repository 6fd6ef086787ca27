#pragma once

// The settings that are worth trying.

#include <span>

#include "bringup/tune/tune.h"

namespace foveal::tune {

/// What the choices depend on.
struct Situation {
  /// The best so far.
  const EngineImpl* engine;
  Goal goal;
  /// Those of the recipe as it was given.
  int most_threads;
  /// The sizes of the JPEG files among the inputs.
  std::vector<Size> jpegs;
};

/// Alternatives to one of the best's settings, the likeliest first.
using ListChoices = std::vector<Keys> (*)(const Situation&);

/// In the order to search them, which has the largest gains first: what is computed, and then where
/// and when.
std::span<const ListChoices> model_dimensions();
std::span<const ListChoices> schedule_dimensions();

}  // namespace foveal::tune
