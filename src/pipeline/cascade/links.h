#pragma once

// What a recipe's later models and its codes ask of its own model.

#include "pipeline/cascade/keys.h"
#include "pipeline/loaded_model.h"

namespace foveal {

/// Its keys, with those that it takes from the recipe that it is part of. Throws for a key that
/// only a recipe of whole frames can honour.
LaterRecipe as_part_of(const Entries& parent, LaterRecipe later);

/// Sets the fields of the results, and throws unless the later models suit the detections.
void link_later(const Entries& entries, const LaterModels& later, Resolved& resolved);

/// Throws `bad_recipe` unless each of the labels, which `entry` states, can be reported.
void require_reported_labels(const Entry& entry, std::span<const std::string> labels,
                             const Decoding& decoding);

}  // namespace foveal
