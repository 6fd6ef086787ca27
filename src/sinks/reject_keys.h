#pragma once

// The keys of [rejects].

#include <filesystem>

#include "recipe/table.h"

namespace foveal {

enum class WhenSlow { automatic, wait, skip };

/// The recipe's [rejects] table.
struct RejectOptions {
  /// Empty if none are to be saved.
  std::filesystem::path folder;
  double quota_mb = 1'000;
  bool as_jpeg = false;
  WhenSlow when_slow = WhenSlow::automatic;
};

const Table<RejectOptions>& reject_table();

/// Its folder is empty unless the loaded recipe `has_verdicts` too. Throws `bad_recipe` for a table
/// that would do nothing.
RejectOptions read_reject_options(const Entries& entries, bool has_verdicts);

}  // namespace foveal
