#pragma once

// Checking entries against the keys that the layers declare.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "recipe/entry.h"

namespace foveal {

/// The one description of a key. It drives validation, help, and the writing of recipes.
struct KeyInfo {
  /// What a key that is a table has below it. Those names are the user's.
  enum class Nesting { none, values, tables };

  /// Dotted, as in "decode.score". A table's key "enabled" is its switch, which an empty table or
  /// a flag in the table's place sets.
  std::string name;
  std::string expects;
  std::string_view help;
  /// Throws `bad_recipe` for a wrong value.
  std::function<void(const Entry&)> check;

  Nesting nesting = Nesting::none;
  /// Its table does nothing without it, so that table may not be empty.
  bool is_needed = false;
  /// Whether the right side of `--set` is a list of bare names. Null for never.
  bool (*takes_names)(std::string_view value) = nullptr;
  /// Whether one of an entry's texts is relative to the recipe's folder. Null for none.
  bool (*is_path)(const Entry& entry, std::string_view item) = nullptr;
  /// What may stand before such a path, as in watch://FOLDER.
  std::string_view scheme;

  [[nodiscard]] bool covers(std::string_view key) const {
    return key.starts_with(name) &&
           (key == name || (nesting != Nesting::none && key[name.size()] == '.'));
  }
};

using KeyList = std::span<const KeyInfo>;

/// The description of an entry's key, or null.
const KeyInfo* find_key(KeyList keys, std::string_view name);

/// Turns the switches among the entries into keys, and leaves out the empty tables that mean
/// nothing. Throws `bad_recipe` for an unknown key, suggesting the nearest, or for a wrong value.
Entries checked_entries(KeyList keys, Entries entries);

}  // namespace foveal
