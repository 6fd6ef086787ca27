#pragma once

// A recipe's [tile] table.

#include "pipeline/loaded_model.h"

namespace foveal {

const Table<TileOptions>& tile_table();

/// Completes the options from `so_far`, whose preprocessing and decoding must be resolved. Throws
/// `bad_recipe` for what cannot go with tiles.
TileOptions resolve_tiles(const Stated<TileOptions>& stated, const Resolved& so_far);

/// The preprocessing that gives the model's first input from a frame of this size.
PreprocessOptions for_first_tile(const Resolved& resolved, Size frame);

}  // namespace foveal
