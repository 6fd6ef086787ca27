#pragma once

#include <map>
#include <optional>
#include <span>
#include "bringup/eval/dataset.h"

namespace foveal::eval {

/// One image's, by class. The objects are prepared. A pixel in none of them is the background, if
/// there is one, and a pixel in a crowd is not counted.
std::map<int, Counts> count_pixels(std::span<const Object> objects, Size image, const Image& mask,
                                   std::optional<int> background);

}  // namespace foveal::eval
