#pragma once

#include <optional>

#include "bringup/markup/html.h"
#include "bringup/rates.h"

namespace foveal::markup {

/// A histogram of the good parts' scores, and below it one of the bad parts'.
Html score_chart(const PartScores& scores, std::optional<double> threshold);

}  // namespace foveal::markup
