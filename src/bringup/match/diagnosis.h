#pragma once

#include "bringup/match/choice.h"

namespace foveal::match {

/// Runs the options on the image, and sets the report's verdict, error and geometry; and where the
/// result is not the tensor, its diagnosis.
void judge(const Search& search, const Choice& choice, const PreprocessOptions& options,
           Report& report);

}  // namespace foveal::match
