#include "recipe/named.h"

#include <fmt/format.h>

#include <algorithm>

namespace foveal {
namespace {

/// Takes it, and its dot, off the key.
std::string_view take_word(std::string_view& key) {
  const std::string_view word = key.substr(0, key.find('.'));
  key.remove_prefix(std::min(word.size() + 1, key.size()));
  return word;
}

}  // namespace

bool is_named_table(std::string_view table) {
  return table == kThen || table == "count" || table == "source";
}

std::string NamedKey::without_name() const { return fmt::format("{}.{}", table, rest); }

std::optional<NamedKey> split_named(std::string_view key) {
  const std::string_view table = take_word(key);
  const std::string_view name = take_word(key);
  return is_named_table(table) ? std::optional(NamedKey{table, name, key}) : std::nullopt;
}

std::vector<std::string> names_in(const Entries& entries, std::string_view table) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) {
    const std::optional key = split_named(entry.key);
    if (key && key->table == table && std::ranges::count(names, key->name) == 0) {
      names.emplace_back(key->name);
    }
  }
  return names;
}

Entries entries_named(const Entries& entries, std::string_view table, std::string_view name) {
  Entries own;
  for (const Entry& entry : entries) {
    const std::optional key = split_named(entry.key);
    if (key && key->table == table && key->name == name) {
      own.emplace_back(entry).key = key->without_name();
    }
  }
  return own;
}

}  // namespace foveal
