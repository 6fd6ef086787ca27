#pragma once

// Escapes and false rejects, as `eval` and `check` take and show them.

#include "bringup/eval/eval.h"
#include "cli/flags.h"
#include "cli/page.h"

namespace foveal::cli {

void add_ceiling_flags(Flags& flags, std::optional<double>& escapes,
                       std::optional<double>& false_rejects);

void show_line(const eval::LineScores& line, Page& page);

}  // namespace foveal::cli
