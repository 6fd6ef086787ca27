#pragma once

#include <optional>
#include <vector>

#include "foveal/preprocess.h"

namespace foveal::match {

/// Where the resized picture lies in the tensor, and the recipes that put it there.
struct Placement {
  Rect placed;
  /// Set for `Fit::cover`, which resizes only this part of the picture, to `placed`.
  std::optional<Box> box;
  /// Indices into Fits::recipes, rising.
  std::vector<std::size_t> recipes;
};

/// The ways to bring a picture to a tensor's size. Both lists have the commonest first.
struct Fits {
  /// Only their size, their fit and its keys are set.
  std::vector<PreprocessOptions> recipes;
  std::vector<Placement> placements;
  /// How many placements, from the first, come from everyday recipes.
  std::size_t everyday = 0;
};

/// `given` may be null. If it gives this size it is listed too, however odd its keys are.
Fits list_fits(Size picture, Size tensor, const PreprocessOptions* given);

/// The rounding in effect, also where the options leave it to their fit.
Rounding rounding_of(const PreprocessOptions& options);

/// Whether some image would get padding.
bool can_pad(const PreprocessOptions& options);

/// The placements and tensor sizes of a fixed assortment of pictures. Fits that agree in these are
/// taken to be two spellings of one rule.
std::vector<Rect> behaviour_of(const PreprocessOptions& options);

}  // namespace foveal::match
