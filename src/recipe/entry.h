#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "foveal/recipe.h"

namespace foveal {

using Scalar = std::variant<bool, double, std::string>;

/// One key of a recipe with its value, wherever that came from.
struct Entry {
  /// Dotted, as in "decode.score".
  std::string key;
  /// One item unless `is_list`.
  std::vector<Scalar> items;
  bool is_list = false;
  /// In place of `items`, for a list of tables.
  std::vector<std::vector<Entry>> tables;
  /// The value as it was written.
  std::string text;
  /// Such as "line3.toml:12" or "--set".
  std::string origin;
  /// Paths are relative to this.
  std::filesystem::path folder;
  /// It is from a preset, and so was not stated.
  bool is_preset = false;
  /// For the path of a later recipe: what that holds.
  std::shared_ptr<const Recipe::Keys> included;

  /// Such as [tile] with no keys, which only the keys' declarations can give a meaning.
  [[nodiscard]] bool is_empty_table() const { return !is_list && items.empty(); }

  /// Throws `bad_recipe`: "origin: key problem".
  [[noreturn]] void reject(std::string_view problem) const;
};

/// A later entry overrides an earlier one.
using Entries = std::vector<Entry>;

/// The entry that counts for a key, or null.
const Entry* find_entry(const Entries& entries, std::string_view key);

/// The entries that count, of the keys in this table.
std::vector<const Entry*> entries_in(const Entries& entries, std::string_view table);

/// Whether any key is in this table.
bool has_table(const Entries& entries, std::string_view table);

/// "score" for "decode.score".
inline std::string_view last_word(std::string_view key) { return key.substr(key.rfind('.') + 1); }

struct Recipe::Keys {
  Entries main;
  /// Each overrides `main`.
  std::vector<Entries> fallbacks;
};

}  // namespace foveal
