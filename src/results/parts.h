#pragma once

// Parts and counts in words.

#include <span>
#include <string>
#include <vector>

#include "results/field.h"

namespace foveal {

/// A row for each part, and one for each reason why it is NG.
void add_part_notes(std::span<const Part> parts, std::vector<Note>& notes);

/// Such as "gate: 7 in, 9 out".
std::string describe(const Count& count);

/// Adds up parts for a summary.
struct PartTotals {
  void add(std::span<const Part> parts);
  /// Such as "12 parts, 11 OK, 1 NG".
  [[nodiscard]] std::string text(bool has_verdicts) const;

  std::size_t all = 0;
  std::size_t ok = 0;
};

}  // namespace foveal
