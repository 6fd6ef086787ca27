#pragma once

// Escapes and false rejects of any recipe that gives verdicts.

#include <span>

#include "bringup/eval/eval.h"
#include "bringup/eval/sorted_parts.h"

namespace foveal::eval {

/// Those that it adds to a report. They have no values before it has run.
std::vector<Figure> line_figures(const LineScores& line);

/// Fills in the report's `line`, and adds to its failures. A part that fails is NG, as on a line.
/// `with_all_rows` is the recipe with its lists as long as they go.
void measure_line(const Recipe& recipe, const Recipe& with_all_rows, const SortedParts& sorted,
                  const Options& options, Report& report, const Progress& progress);

}  // namespace foveal::eval
