#include "recipe/keys.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "recipe/named.h"
#include "recipe/values.h"

namespace foveal {
namespace {

/// Also finds a key that stands in the wrong table.
std::string_view suggest(KeyList keys, std::string_view unknown) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> leaves;
  for (const KeyInfo& known : keys) {
    names.push_back(known.name);
    leaves.push_back(last_word(known.name));
  }
  const std::string_view mistyped = nearest(unknown, names);
  const std::string_view meant =
      mistyped.empty() ? nearest(last_word(unknown), leaves) : last_word(unknown);
  const auto misplaced = std::ranges::find(names, meant, last_word);
  return misplaced == names.end() || last_word(mistyped) == last_word(unknown) ? mistyped
                                                                               : *misplaced;
}

/// In a table that turns something on, words such as size and score are not meant for another.
std::string hint_for(KeyList keys, std::string_view unknown) {
  const std::string_view table = unknown.substr(0, unknown.find('.') + 1);
  std::vector<std::string_view> members;
  bool stands_apart = false;
  for (const KeyInfo& known : keys) {
    if (table.empty() || !known.name.starts_with(table)) {
      continue;
    }
    if (known.nesting == KeyInfo::Nesting::tables && known.is_needed &&
        unknown.rfind('.') >= table.size()) {
      return fmt::format("the rules of a class go in [{}.LABEL]", known.name);
    }
    members.push_back(std::string_view(known.name).substr(table.size()));
    stands_apart |= known.is_needed || members.back() == "enabled";
  }
  if (stands_apart) {
    return "its table takes " + alternatives(members);
  }
  const std::string_view near = suggest(keys, unknown);
  return near.empty() ? "`foveal keys` lists them" : fmt::format("did you mean {}?", near);
}

void expand_switch(KeyList keys, Entry& entry) {
  const std::optional on = entry.is_empty_table() ? true : values::Flag::read(entry);
  if (std::string key = entry.key + ".enabled";
      on && std::ranges::count(keys, key, &KeyInfo::name) > 0) {
    entry = {.key = key, .items = {*on}, .text = fmt::to_string(*on), .origin = entry.origin};
  }
}

void refuse_if_needed(KeyList keys, const Entry& empty_table) {
  for (const KeyInfo& known : keys) {
    if (known.is_needed &&
        (known.covers(empty_table.key) || known.name.starts_with(empty_table.key + '.'))) {
      fail(ErrorCode::bad_recipe, "{}: the table {} is empty, so it would do nothing",
           empty_table.origin, empty_table.key);
    }
  }
}

const KeyInfo* find_declared(KeyList keys, std::string_view name) {
  const auto found =
      std::ranges::find_if(keys, [&](const KeyInfo& key) { return key.covers(name); });
  return found == keys.end() ? nullptr : &*found;
}

std::string own_words(KeyList keys, std::string_view table) {
  std::vector<std::string_view> words;
  for (const KeyInfo& known : keys) {
    if (known.name.starts_with(fmt::format("{}.", table))) {
      words.push_back(last_word(known.name));
    }
  }
  return alternatives(words);
}

void check_named(KeyList keys, Entry& entry) {
  const std::string key = entry.key;
  const NamedKey named = split_named(key).value_or(NamedKey());
  if (named.rest.empty()) {
    entry.reject(fmt::format(
        "names no table; write each as [[{0}]] with a name, or as {0}.NAME.KEY", named.table));
  }
  Entry inner = entry;
  if (const KeyInfo* own = find_declared(keys, named.without_name())) {
    if (entry.is_empty_table()) {
      entry.reject("must be " + own->expects);
    }
    if (named.rest == "name" && values::Text::read(entry) != named.name) {
      entry.reject("cannot be changed");
    }
    inner.key = own->name;
    return own->check(inner);
  }
  const std::string_view first_word = named.rest.substr(0, named.rest.find('.'));
  const bool is_of_recipe = std::ranges::any_of(keys, [&](const KeyInfo& known) {
    return known.name.substr(0, known.name.find('.')) == first_word;
  });
  if (named.table != kThen || !is_of_recipe) {
    entry.reject(fmt::format("is not a key; its table takes {}{}", own_words(keys, named.table),
                             named.table == kThen ? ", and the keys of a recipe" : ""));
  }
  inner.key = named.rest;
  for (Entry& checked : checked_entries(keys, {inner})) {
    checked.key.insert(0, key, 0, key.size() - named.rest.size());
    entry = std::move(checked);
  }
}

}  // namespace

const KeyInfo* find_key(KeyList keys, std::string_view name) {
  const std::optional named = split_named(name);
  if (!named || named->rest.empty()) {
    return find_declared(keys, name);
  }
  const KeyInfo* own = find_declared(keys, named->without_name());
  return own == nullptr && named->table == kThen ? find_key(keys, named->rest) : own;
}

Entries checked_entries(KeyList keys, Entries entries) {
  for (Entry& entry : entries) {
    if (split_named(entry.key)) {
      check_named(keys, entry);
      continue;
    }
    expand_switch(keys, entry);
    if (entry.is_empty_table()) {
      refuse_if_needed(keys, entry);
    } else if (const KeyInfo* known = find_key(keys, entry.key)) {
      known->check(entry);
    } else {
      entry.reject("is not a key; " + hint_for(keys, entry.key));
    }
  }
  std::erase_if(entries, std::mem_fn(&Entry::is_empty_table));
  return entries;
}

}  // namespace foveal
