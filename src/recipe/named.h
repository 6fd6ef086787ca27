#pragma once

// How a recipe's lists of named tables are held. The key `margin` of the [[then]] whose name is
// "grade" is the entry "then.grade.margin", which is also what `--set` takes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/entry.h"

namespace foveal {

/// Besides its own keys, it takes any key of a recipe, which overrides that of its later one.
inline constexpr std::string_view kThen = "then";

bool is_named_table(std::string_view table);

/// The parts of a key such as "then.grade.margin". The last two may be empty.
struct NamedKey {
  std::string_view table;
  std::string_view name;
  std::string_view rest;

  /// "then.margin", which is how the key is declared.
  [[nodiscard]] std::string without_name() const;
};

/// Nothing for a key of any other table.
std::optional<NamedKey> split_named(std::string_view key);

/// In the order in which they were written.
std::vector<std::string> names_in(const Entries& entries, std::string_view table);

/// Those of one table, without its name: "then.margin", "then.run.device".
Entries entries_named(const Entries& entries, std::string_view table, std::string_view name);

}  // namespace foveal
