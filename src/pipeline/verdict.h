#pragma once

namespace foveal {

/// The recipe's [verdict] table.
struct VerdictOptions {
  /// Whether the recipe asks for verdicts.
  bool enabled = false;
};

}  // namespace foveal
