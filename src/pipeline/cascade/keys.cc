#include "pipeline/cascade/keys.h"

#include <algorithm>
#include <iterator>

#include "io/codes/code_formats.h"
#include "pipeline/loading/fallbacks.h"
#include "recipe/named.h"
#include "recipe/stages.h"

namespace foveal {
namespace {

struct CodeFormats {
  static std::vector<std::string_view> names() {
    std::vector<std::string_view> all(kCodeFormats.size());
    std::ranges::transform(kCodeFormats, all.begin(), &CodeFormat::name);
    return all;
  }
  static std::string expects() { return "a list, each " + alternatives(names()); }
  static std::optional<std::vector<std::string>> read(const Entry& entry) {
    const std::optional given = values::Texts::read(entry);
    const auto is_known = [](const std::string& name) {
      return std::ranges::count(names(), name) > 0;
    };
    return given && !given->empty() && std::ranges::all_of(*given, is_known) ? given : std::nullopt;
  }
};

}  // namespace

const Table<ThenOptions>& then_table() {
  using namespace values;
  using O = ThenOptions;
  using T = Table<O>;
  static const T table({
      T::key<&O::name>("then.name", Text(),
                       "A later model's name in results, and in keys such as then.NAME.margin."),
      T::key<&O::recipe>("then.recipe", Path(),
                         "Its recipe or model. Any other recipe key in [[then]] overrides that."),
      T::key<&O::on>("then.on", Texts(), "It runs on the boxes of these labels. Default: all."),
      T::key<&O::margin>("then.margin", Number{0, 10},
                         "Grow each box on every side by this share of its width or height."),
      T::key<&O::max_crops>("then.max_crops", whole(1, 10'000),
                            "The most boxes of one frame. Those beyond get an error, and so NG."),
  });
  return table;
}

const Table<CodeOptions>& code_table() {
  using T = Table<CodeOptions>;
  static const T table({
      T::key<&CodeOptions::enabled>("codes.enabled", values::Flag(),
                                    "Read barcodes. Default: with a [codes] table."),
      T::key<&CodeOptions::formats>("codes.formats", CodeFormats(),
                                    "Default: all but the last three, which have no checksum.")
          .with(&KeyInfo::takes_names, [](std::string_view) { return true; }),
  });
  return table;
}

CodeOptions read_codes(const Entries& entries) {
  return code_table().read(entries, {.enabled = has_table(entries, "codes")});
}

std::vector<LaterRecipe> later_recipes(const Entries& entries) {
  std::vector<LaterRecipe> all;
  for (const std::string& name : names_in(entries, kThen)) {
    const Entries own = entries_named(entries, kThen, name);
    LaterRecipe& later = all.emplace_back(LaterRecipe{then_table().read(own, {.name = name})});
    if (const Entry* file = find_entry(own, "then.recipe"); file != nullptr && file->included) {
      later.keys = *file->included;
    }
    for (Entry entry : own) {
      if (ThenOptions unused; then_table().assign(entry, unused) == nullptr) {
        entry.key.erase(0, kThen.size() + 1);
        later.keys.main.push_back(std::move(entry));
      }
    }
    if (const Entry* enabled = find_entry(later.keys.main, "verdict.enabled");
        enabled != nullptr && values::Flag::read(*enabled) == false &&
        find_entry(own, "then.verdict.enabled") == nullptr) {
      for (const Entry* rule : entries_in(own, "then.verdict")) {
        rule->reject(
            "has no effect, since that recipe turns its verdicts off; set verdict.enabled here "
            "too");
      }
    }
    later.keys.main = fold_first_stage(std::move(later.keys.main));
  }
  return all;
}

std::vector<Entries> all_choices(const Recipe::Keys& keys) {
  std::vector<Entries> choices{keys.main};
  for (const Entries& fallback : keys.fallbacks) {
    choices.push_back(with_fallback(keys.main, fallback));
  }
  for (const LaterRecipe& later : later_recipes(keys.main)) {
    std::ranges::move(all_choices(later.keys), std::back_inserter(choices));
  }
  return choices;
}

}  // namespace foveal
