#pragma once

// How a recipe's [[stage]] tables are held: as entries such as "stage.2.run.device". The first
// stage's file and device are the recipe's own "model.path" and "run.device", so that flags and
// tools that know of one model act on that stage.

#include <string_view>

#include "recipe/entry.h"

namespace foveal {

/// The number of a key's stage, from 1, or 0 for a key that is no stage's.
int stage_number(std::string_view key);

/// 0 for a recipe with a whole model.
int count_stages(const Entries& entries);

/// Those of the stage with this number, from 1, without "stage.N.".
Entries entries_of_stage(const Entries& entries, int number);

/// "run.device" for "stage.2.run.device". Any other key stays as it is.
std::string_view key_within_stage(std::string_view key);

/// Whether a key outside the stages is the first one's alone. They share all other keys.
bool is_first_stage_key(std::string_view key);

/// Turns "stage.1.run.device" and the like into the recipe's own keys.
Entries fold_first_stage(Entries entries);

/// Leaves the keys that suit a whole model.
Entries without_stages(Entries entries);

}  // namespace foveal
