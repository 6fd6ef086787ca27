#include "recipe/parser.h"

#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <sstream>

#include "core/fail.h"
#include "core/text.h"
#include "io/address.h"
#include "recipe/named.h"
#include "recipe/stages.h"

namespace foveal {
namespace {

std::string to_text(const toml::node& node) {
  if (const auto* real = node.as_floating_point()) {
    return fmt::format("{}", real->get());
  }
  if (const auto* list = node.as_array()) {
    std::string text;
    for (const toml::node& item : *list) {
      text += (text.empty() ? "" : ", ") + to_text(item);
    }
    return "[" + text + "]";
  }
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

/// A list of lists, such as a matrix, is read row by row.
void add_items(const toml::node& node, Entry& entry) {
  if (const auto* flag = node.as_boolean()) {
    entry.items.emplace_back(flag->get());
  } else if (const auto* whole = node.as_integer()) {
    entry.items.emplace_back(static_cast<double>(whole->get()));
  } else if (const auto* real = node.as_floating_point()) {
    entry.items.emplace_back(real->get());
  } else if (const auto* text = node.as_string()) {
    entry.items.emplace_back(text->get());
  } else if (const auto* list = node.as_array()) {
    for (const toml::node& item : *list) {
      add_items(item, entry);
    }
  } else {
    entry.reject("takes a number, text, true or false, or a list of them");
  }
}

using Where = std::function<std::string(const toml::node&)>;

void flatten(const toml::node& node, const std::string& key, const Where& where, Entries& entries);

/// Whether the key is a list of named tables, in the recipe itself or in one of its [[then]].
bool lists_named_tables(std::string_view key) {
  const std::optional named = split_named(key);
  return named &&
         (named->name.empty() || (named->table == kThen && lists_named_tables(named->rest)));
}

void flatten_named(const toml::array& tables, const std::string& key, const Where& where,
                   Entries& entries) {
  std::set<std::string> names;
  for (const toml::node& table : tables) {
    const std::string name = table.at_path("name").value_or("");
    if (name.empty() || name.find('.') != std::string::npos || !names.insert(name).second) {
      fail(ErrorCode::bad_recipe, "{}: each [[{}]] needs a name of its own, with no dot in it",
           where(table), key);
    }
    flatten(table, fmt::format("{}.{}", key, name), where, entries);
  }
}

/// Adds an entry for each value under `node`. `where(node)` gives its origin.
void flatten(const toml::node& node, const std::string& key, const Where& where, Entries& entries) {
  if (node.is_array_of_tables() && lists_named_tables(key)) {
    return flatten_named(*node.as_array(), key, where, entries);
  }
  const auto* table = node.as_table();
  if (table != nullptr && table->empty() && !key.empty()) {
    entries.push_back({.key = key, .text = "{}", .origin = where(node)});
    return;
  }
  if (table != nullptr) {
    for (const auto& [name, child] : *table) {
      flatten(child, fmt::format("{}{}{}", key, key.empty() ? "" : ".", name.str()), where,
              entries);
    }
    return;
  }
  Entry entry{.key = key, .is_list = node.is_array(), .text = to_text(node), .origin = where(node)};
  if (node.is_array_of_tables()) {
    for (const toml::node& item : *node.as_array()) {
      flatten(item, key, where, entry.tables.emplace_back());
    }
  } else {
    add_items(node, entry);
  }
  entries.push_back(std::move(entry));
}

toml::table parse_table(std::string_view text, const std::string& name) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    std::istringstream lines{std::string(text)};
    std::string line;
    for (auto left = error.source().begin.line; left > 0; --left) {
      std::getline(lines, line);
    }
    if (const std::size_t equals = line.find('=');
        lowercase(line.substr(0, equals)).find("pass") != std::string::npos &&
        equals != std::string::npos) {
      line = line.substr(0, equals) + "= ***";
    }
    fail(ErrorCode::bad_recipe, "{}:{}: this is not valid TOML: {}\n  {}", name,
         error.source().begin.line, error.description(),
         masking_urls(std::string(trim(line))).substr(0, 200));
  }
}

std::optional<toml::table> try_parse(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

/// "a,b" or "[a, b]".
toml::array split_names(std::string_view text) {
  const bool has_brackets = text.starts_with('[') && text.ends_with(']');
  std::istringstream list{std::string(has_brackets ? text.substr(1, text.size() - 2) : text)};
  toml::array names;
  for (std::string name; std::getline(list, name, ',');) {
    names.push_back(trim(name));
  }
  return names;
}

/// A key as TOML spells it, such as a."b c".d, without its quotes.
std::string unquoted(std::string_view key) {
  Entries entries;
  if (const std::optional parsed = try_parse(fmt::format("{} = 0", key))) {
    flatten(*parsed, "", [](const toml::node&) { return std::string(); }, entries);
  }
  return entries.size() == 1 ? entries.front().key : std::string(key);
}

/// The keys of a recipe or of a fallback, and then those of its [[stage]] tables.
Entries flatten_with_stages(toml::table& table, const Where& where) {
  Entries of_stages;
  if (const toml::node* stages = table.get("stage");
      stages != nullptr && stages->is_array_of_tables()) {
    if (const toml::node* path = table.at_path("model.path").node()) {
      fail(ErrorCode::bad_recipe,
           "{}: model.path cannot go with [[stage]] tables, which name the models; the whole "
           "model can be a [[fallback]]",
           where(*path));
    }
    int number = 0;
    for (const toml::node& stage : *stages->as_array()) {
      if (!stage.at_path("model.path")) {
        fail(ErrorCode::bad_recipe, "{}: this stage has no model.path", where(stage));
      }
      flatten(stage, fmt::format("stage.{}", ++number), where, of_stages);
    }
    table.erase("stage");
  }
  Entries entries;
  flatten(table, "", where, entries);
  std::ranges::move(fold_first_stage(std::move(of_stages)), std::back_inserter(entries));
  return entries;
}

}  // namespace

Recipe::Keys parse_recipe(std::string_view toml, const std::string& name,
                          const std::filesystem::path& folder) {
  const auto where = [&](const toml::node& node) {
    return fmt::format("{}:{}", name, node.source().begin.line);
  };
  const auto entries_of = [&](toml::table& table) {
    Entries entries = flatten_with_stages(table, where);
    for (Entry& entry : entries) {
      entry.folder = folder;
    }
    return entries;
  };
  toml::table table = parse_table(toml, name);
  Recipe::Keys keys;
  if (toml::node* fallbacks = table.get("fallback")) {
    if (!fallbacks->is_array_of_tables()) {
      fail(ErrorCode::bad_recipe, "{}: write each fallback as [[fallback]]", where(*fallbacks));
    }
    for (toml::node& fallback : *fallbacks->as_array()) {
      keys.fallbacks.push_back(entries_of(*fallback.as_table()));
    }
    table.erase("fallback");
  }
  keys.main = fold_first_stage(entries_of(table));
  return keys;
}

Entries parse_override(std::string_view key, std::string_view value, std::string_view origin,
                       bool takes_names) {
  // A list may go without its brackets, which a shell would want quoted.
  std::optional<toml::table> parsed = try_parse(fmt::format("value = {}", value));
  if (!parsed && value.find(',') != std::string_view::npos) {
    parsed = try_parse(fmt::format("value = [{}]", value));
  }
  // Bare names stay as they were typed, also where they look like numbers.
  const bool is_bare = takes_names && value.find_first_of("\"'") == std::string_view::npos;
  if (is_bare || !parsed || parsed->size() != 1 || (*parsed)["value"].is_date()) {
    parsed =
        takes_names ? toml::table{{"value", split_names(value)}} : toml::table{{"value", value}};
  }
  Entries entries;
  const auto where = [&](const toml::node&) { return std::string(origin); };
  flatten(*parsed->get("value"), unquoted(key), where, entries);
  return entries;
}

Entries parse_keys(std::string_view toml, std::string_view origin) {
  Entries entries;
  const auto where = [&](const toml::node&) { return std::string(origin); };
  flatten(parse_table(toml, std::string(origin)), "", where, entries);
  return entries;
}

}  // namespace foveal
