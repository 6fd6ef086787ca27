#include "bringup/tune/keys.h"

#include <algorithm>
#include "io/json.h"
#include "pipeline/loading/fallbacks.h"
#include "recipe/entry.h"
#include "recipe/named.h"
#include "recipe/parser.h"

namespace foveal::tune {
namespace {

/// What each key that is tuned means when it is left out.
constexpr std::string_view kDefaults = R"(
input.reduce = 1
preprocess = { tile_rows = 0, device = "auto" }
[run]
backend = ""
device = ""
provider = ""
precision = "f32"
optimization = "all"
threads = 0
streams = 0
batch = 1
spinning = "during-run"
)";

void restore(Entries& fallback, const Entries& given, const Entries& tuned) {
  const Entries defaults = parse_recipe(kDefaults, "tune", {}).main;
  const Entries had = with_fallback(given, fallback);
  const auto differs = [&](const Entry& entry) {
    const Entry* before = find_entry(had, entry.key);
    return before == nullptr || before->items != entry.items;
  };
  // An option has no value that unsets it, but a fallback that names a backend inherits none.
  for (const Entry& entry : with_fallback(tuned, fallback)) {
    if (entry.key.starts_with("run.options.") && differs(entry) && inherits(fallback, entry.key)) {
      const Entry* backend = find_entry(had, "run.backend");
      fallback.push_back(backend != nullptr ? *backend : *find_entry(defaults, "run.backend"));
    }
  }
  // Giving it a key may end the inheritance of others, so this goes on until nothing differs.
  for (bool has_grown = true; has_grown;) {
    const std::size_t size = fallback.size();
    const Entries has = with_fallback(tuned, fallback);
    for (const Entry& entry : had) {
      const Entry* now = find_entry(has, entry.key);
      // All choices share the later models.
      if (&entry == find_entry(had, entry.key) && !split_named(entry.key) &&
          (now == nullptr || differs(*now))) {
        fallback.push_back(entry);
      }
    }
    for (const Entry& unset : defaults) {
      const Entry* now = find_entry(has, unset.key);
      if (now != nullptr && find_entry(had, unset.key) == nullptr && now->items != unset.items) {
        fallback.push_back(unset);
      }
    }
    has_grown = fallback.size() > size;
  }
}

}  // namespace

std::string in_quotes(std::string_view text) { return json_text(Json(text)); }

bool has_key(const Keys& keys, std::string_view key) {
  return std::ranges::count(keys, key, &Keys::value_type::first) > 0;
}

Keys merged(Keys keys, const Keys& later) {
  for (const auto& key : later) {
    std::erase_if(keys, [&](const auto& earlier) { return earlier.first == key.first; });
    keys.push_back(key);
  }
  return keys;
}

Recipe with_keys(Recipe recipe, const Keys& keys) {
  for (const auto& [key, value] : keys) {
    recipe.set(key, value, "tune");
  }
  return recipe;
}

Recipe tuned_recipe(const Recipe& given, const Keys& keys) {
  Recipe::Keys all = with_keys(given, keys).keys();
  for (Entries& fallback : all.fallbacks) {
    restore(fallback, given.keys().main, all.main);
  }
  return Recipe(std::move(all));
}

}  // namespace foveal::tune
