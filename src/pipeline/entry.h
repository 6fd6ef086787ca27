#pragma once

#include <filesystem>
#include <optional>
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

  /// Throws `bad_recipe`: "origin: key problem".
  [[noreturn]] void reject(std::string_view problem) const;
};

/// A later entry overrides an earlier one.
using Entries = std::vector<Entry>;

/// The entry that counts for a key, or null.
const Entry* find_entry(const Entries& entries, std::string_view key);

/// Whether any key is in this table.
bool has_table(const Entries& entries, std::string_view table);

/// "score" for "decode.score".
inline std::string_view last_word(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// The table that holds the verdict's rules for each label.
inline constexpr std::string_view kClassRules = "verdict.classes";

/// "M3.5" for "verdict.classes.M3.5.count"; nothing for a key that is no class's.
std::optional<std::string_view> label_in(std::string_view key);

struct Recipe::Keys {
  Entries main;
  /// Each overrides `main`.
  std::vector<Entries> fallbacks;
};

/// Reads TOML, without checking its keys. `name` goes into the entries' origins.
Recipe::Keys parse_recipe(std::string_view toml, const std::string& name,
                          const std::filesystem::path& folder);

/// Reads the right side of `--set key=value`. A table gives an entry for each of its keys. If the
/// key `takes_names`, bare words with commas between them are a list.
Entries parse_override(std::string_view key, std::string_view value, std::string_view origin,
                       bool takes_names);

}  // namespace foveal
