#pragma once

// Label files that are a table under a heading, such as "id,name" or "Name;Class ID;Colour".

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/label_table.h"

namespace foveal {

/// A line that is not blank, and the id and the name in it.
struct LabelRow {
  std::size_t number = 0;
  std::string_view text;
  /// Empty if it has none.
  std::string_view id;
  /// With its quotes, if any.
  std::string_view name;
};

/// The rows under the heading, or nothing if there is no heading. A title may come before it.
std::optional<std::vector<LabelRow>> rows_under_heading(std::span<const LabelRow> lines,
                                                        const LabelTable& table);

/// Whether a heading would call a column of ids or of names so.
bool is_column_title(std::string_view text);

}  // namespace foveal
