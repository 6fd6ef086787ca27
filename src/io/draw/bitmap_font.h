#pragma once

// The fallback for a box that has no fonts: Latin letters on a coarse grid.

#include <optional>

#include "io/draw/glyph.h"

namespace foveal {

/// Printable ASCII, and accented Latin letters as their base letters. Nothing for other characters.
std::optional<Glyph> bitmap_glyph(char32_t character, float cap_height);

}  // namespace foveal
