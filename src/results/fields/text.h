#pragma once

#include "foveal/result.h"

namespace foveal {

/// Sets a result's text to its detections', in the order of reading, and its score to their lowest.
/// The longest oriented one shows which way is up.
void gather_text(Result& result);

}  // namespace foveal
