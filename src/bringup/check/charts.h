#pragma once

// The report's charts, as SVG that takes its colours from the page's style.

#include "bringup/check/check.h"
#include "bringup/markup/html.h"

namespace foveal::check {

/// A histogram of the frames' latencies, with p50, p99 and the budget.
markup::Html latency_chart(const profile::Report& speed);

/// A lane for each provider, with its operators from the model's input to its outputs.
markup::Html partition_chart(const inspect::Placement& placement);

/// Each stage's relative error on a logarithmic scale, with the limit.
markup::Html error_chart(const compare::Report& answers);

}  // namespace foveal::check
