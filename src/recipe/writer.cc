#include "recipe/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "recipe/keys.h"
#include "recipe/named.h"
#include "recipe/stages.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

std::string in_quotes(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 0x7f) {
      escaped += fmt::format("\\u{:04x}", byte);
    } else {
      escaped += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
  }
  return '"' + escaped + '"';
}

/// `needs_slash` is for a key that takes a bare name for something else than a path.
std::string path_text(const fs::path& path, const fs::path& folder, bool needs_slash) {
  // Links are resolved in the folder alone: a model's external weights lie beside its link.
  const fs::path whole = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
  if (folder.empty()) {
    return whole;
  }
  const std::string relative = whole.lexically_relative(fs::weakly_canonical(folder));
  return needs_slash && relative.find('/') == std::string::npos ? "./" + relative : relative;
}

/// What follows the name of a key that is a table. The user's own words go in quotes.
std::string below(const KeyInfo& key, std::string_view name) {
  if (key.nesting == KeyInfo::Nesting::none) {
    return "";
  }
  name.remove_prefix(key.name.size() + 1);
  return key.nesting == KeyInfo::Nesting::values
             ? '.' + in_quotes(name)
             : fmt::format(".{}.{}", in_quotes(name.substr(0, name.rfind('.'))), last_word(name));
}

/// Calls `line(table, "key = value")` in the order of `known`.
template <class Line>
void for_each_line(const Entries& entries, KeyList known, const fs::path& folder,
                   const Line& line) {
  for (const KeyInfo& key : known) {
    const std::size_t dot = key.name.find('.');
    const std::string_view table =
        dot == std::string_view::npos ? "" : std::string_view(key.name).substr(0, dot);
    for (const Entry& entry : entries) {
      if (key.name != "stage" && key.covers(entry.key) &&
          find_entry(entries, entry.key) == &entry) {
        line(table, fmt::format("{}{} = {}\n", key.name.substr(dot + 1), below(key, entry.key),
                                value_text(entry, key, folder)));
      }
    }
  }
}

/// As dotted keys, each after `prefix`.
std::string dotted_lines(const Entries& entries, KeyList known, const fs::path& folder,
                         const std::string& prefix = {}) {
  std::string text;
  for_each_line(entries, known, folder, [&](std::string_view table, const std::string& line) {
    text += fmt::format("{}{}{}{}", prefix, table, table.empty() ? "" : ".", line);
  });
  for (const char* key_of_stage : {"outputs", "transpose"}) {
    if (const Entry* entry = find_entry(entries, key_of_stage)) {
      text += fmt::format("{}{} = {}\n", prefix, key_of_stage, value_text(*entry, {}, folder));
    }
  }
  return text;
}

/// A key below a named table, as TOML spells it.
std::string spelled_within(const NamedKey& named, KeyList known) {
  const std::string own = named.without_name();
  for (const KeyInfo& key : known) {
    if (key.covers(own)) {
      return key.name.substr(named.table.size() + 1) + below(key, own);
    }
  }
  if (const std::optional inner = split_named(named.rest)) {
    return fmt::format("{}.{}.{}", inner->table, in_quotes(inner->name),
                       spelled_within(*inner, known));
  }
  const KeyInfo& key = *find_key(known, named.rest);
  return key.name + below(key, named.rest);
}

std::string named_tables(const Entries& entries, KeyList known, const fs::path& folder) {
  std::string text;
  for (const KeyInfo& key : known) {
    const std::optional list = split_named(key.name);
    if (!list || list->name != "name") {
      continue;
    }
    for (const std::string& name : names_in(entries, list->table)) {
      text += fmt::format("\n[[{}]]\nname = {}\n", list->table, in_quotes(name));
      for (const Entry* entry : entries_in(entries, fmt::format("{}.{}", list->table, name))) {
        const NamedKey named = split_named(entry->key).value_or(NamedKey());
        const KeyInfo* of_stage =
            named.table == kThen ? find_key(known, key_within_stage(named.rest)) : nullptr;
        if (named.rest != "name") {
          text += fmt::format(
              "{} = {}\n", spelled_within(named, known),
              value_text(*entry, of_stage != nullptr ? *of_stage : *find_key(known, entry->key),
                         folder));
        }
      }
    }
  }
  return text;
}

}  // namespace

std::string value_text(const Entry& entry, const KeyInfo& key, const fs::path& folder) {
  const auto is_path = [&](std::string_view item) {
    return key.is_path != nullptr && key.is_path(entry, item);
  };
  std::vector<std::string> parts;
  for (const Entries& table : entry.tables) {
    std::vector<std::string> members;
    for (const Entry& member : table) {
      members.push_back(
          fmt::format("{} = {}", member.key.substr(entry.key.size() + 1), member.text));
    }
    parts.push_back(fmt::format("{{ {} }}", fmt::join(members, ", ")));
  }
  for (const Scalar& item : entry.items) {
    const auto* text = std::get_if<std::string>(&item);
    if (text == nullptr) {
      return entry.text;
    }
    const std::size_t start = text->starts_with(key.scheme) ? key.scheme.size() : 0;
    const std::string rest = text->substr(start);
    parts.push_back(in_quotes(is_path(rest)
                                  ? text->substr(0, start) +
                                        path_text(entry.folder / rest, folder, !is_path("name"))
                                  : *text));
  }
  return entry.is_list ? fmt::format("[{}]", fmt::join(parts, ", ")) : parts.front();
}

std::string write_recipe(const Recipe::Keys& keys, KeyList known, const fs::path& folder) {
  std::string text = find_entry(keys.main, "version") == nullptr ? "version = 1\n" : "";
  std::string_view open_table;
  for_each_line(without_stages(keys.main), known, folder,
                [&](std::string_view table, const std::string& line) {
                  text += std::exchange(open_table, table) == table
                              ? line
                              : fmt::format("\n[{}]\n{}", table, line);
                });
  text += named_tables(keys.main, known, folder);
  for (int number = 1; number <= count_stages(keys.main); ++number) {
    Entries own = entries_of_stage(keys.main, number);
    std::ranges::copy_if(keys.main, std::back_inserter(own), [&](const Entry& entry) {
      return number == 1 && is_first_stage_key(entry.key);
    });
    text += "\n[[stage]]\n" + dotted_lines(own, known, folder);
  }
  for (const Entries& fallback : keys.fallbacks) {
    text += "\n[[fallback]]\n" + dotted_lines(fallback, known, folder);
    for (int number = 1; number <= count_stages(fallback); ++number) {
      text += dotted_lines(entries_of_stage(fallback, number), known, folder,
                           fmt::format("stage.{}.", number));
    }
  }
  return text;
}

}  // namespace foveal
