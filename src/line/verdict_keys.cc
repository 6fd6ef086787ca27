#include "line/verdict_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "pipeline/cascade/keys.h"
#include "results/field.h"
#include "tasks/decoding.h"

namespace foveal {
namespace {

using namespace values;

constexpr std::string_view kClassRules = "verdict.classes";

/// A number, [least, most] with inf for no limit, or "any".
struct Amounts {
  static std::string expects() { return R"(a whole number, [least, most] or "any")"; }

  static std::optional<Bounds> read(const Entry& entry) {
    if (read_word(entry) == "any") {
      return Bounds{0, INFINITY};
    }
    if (entry.items.size() != (entry.is_list ? 2U : 1U)) {
      return std::nullopt;
    }
    const auto* least = std::get_if<double>(&entry.items.front());
    const auto* most = std::get_if<double>(&entry.items.back());
    const auto is_whole = [](const double* value) {
      return value != nullptr && *value >= 0 && *value == std::trunc(*value);
    };
    if (!is_whole(least) || !is_whole(most) || *least > *most || std::isinf(*least)) {
      return std::nullopt;
    }
    return Bounds{*least, *most};
  }
};

/// One number, as the least or the most that is allowed.
struct Limit {
  [[nodiscard]] std::string expects() const { return number.expects(); }

  [[nodiscard]] std::optional<Bounds> read(const Entry& entry) const {
    // A score that equals the limit as it was written must meet it.
    const std::optional<float> limit = number.read(entry);
    if (!limit) {
      return std::nullopt;
    }
    return is_least ? Bounds{*limit, INFINITY} : Bounds{0, *limit};
  }

  Number number;
  bool is_least;
};

/// It also sets a class's own rule, as for verdict.classes.screw.count.
template <class Kind>
Key<VerdictOptions> rule_key(std::string_view rule, const Kind& kind, std::string_view help) {
  return Table<VerdictOptions>::custom<&VerdictOptions::usual>(
      fmt::format("verdict.{}", rule), kind.expects(), help,
      [=](const Entry& entry, VerdictOptions& options) {
        const std::optional label = label_in(entry.key);
        (label ? options.classes[*label] : options.usual)[std::string(rule)] =
            read_or_reject(kind, entry);
        return true;
      });
}

/// Those that each class may have for itself.
const std::vector<Key<VerdictOptions>>& rule_keys() {
  static const std::vector keys = [] {
    std::vector<Key<VerdictOptions>> all;
    for (const Field* field : all_fields()) {
      for (const auto& [rule, use, help, of, highest, unit, is_optional] : field->measures()) {
        if (std::ranges::none_of(
                all, [&word = rule](const KeyInfo& key) { return last_word(key.name) == word; })) {
          const bool is_amount = use == Measure::Use::count || use == Measure::Use::sum;
          all.push_back(is_amount ? rule_key(rule, Amounts(), help)
                                  : rule_key(rule, Limit{{0, highest}, true}, help));
        }
      }
    }
    all.push_back(rule_key("max_score", Limit{kFraction, false},
                           "Classify: a class that is not accepted may score at most this."));
    return all;
  }();
  return keys;
}

bool assign_class_rule(const Entry& entry, VerdictOptions& options) {
  std::vector<std::string_view> names;
  for (const Key<VerdictOptions>& rule : rule_keys()) {
    names.push_back(last_word(rule.name));
    if (label_in(entry.key) && names.back() == last_word(entry.key)) {
      return rule.assign(entry, options);
    }
  }
  entry.reject(fmt::format("is not a rule; [{}.LABEL] takes {}", kClassRules, alternatives(names)));
}

}  // namespace

const Table<VerdictOptions>& verdict_table() {
  using V = VerdictOptions;
  using T = Table<V>;
  static const T table([] {
    std::vector keys{
        T::key<&V::enabled>(
            "verdict.enabled", Flag(),
            "Judge frames OK or NG. Default: with a [verdict] table, or for an anomaly."),
        T::key<&V::allow_blank>("verdict.allow_blank", Flag(),
                                "Let a frame of one even colour pass, as in a dark field."),
        T::key<&V::accept>("verdict.accept", Texts(),
                           "Classify: the best class must be one of these."),
        T::key<&V::reading, &ReadingOptions::text>("verdict.text", QuotedTexts(),
                                                   "The text must hold these whole words."),
        T::key<&V::reading, &ReadingOptions::pattern>(
            "verdict.pattern", QuotedTexts(),
            "Whole words in one row must match this regular expression."),
        T::key<&V::reading, &ReadingOptions::codes>("verdict.codes", Amounts(),
                                                    "How many codes must be read. Default: any."),
        T::key<&V::reading, &ReadingOptions::code_text>("verdict.code_text", QuotedTexts(),
                                                        "A code must hold just this."),
        T::key<&V::reading, &ReadingOptions::code_pattern>(
            "verdict.code_pattern", QuotedTexts(),
            "All of a code must match this regular expression.")};
    keys.insert(keys.end(), rule_keys().begin(), rule_keys().end());
    keys.push_back(
        T::custom<&V::classes>(std::string(kClassRules), "a table of rules for each label",
                               "A class's own rules, as in verdict.classes.screw.count = 4.",
                               assign_class_rule)
            .with(&KeyInfo::nesting, KeyInfo::Nesting::tables)
            .with(&KeyInfo::is_needed, true));
    return keys;
  }());
  return table;
}

bool has_verdict_rules(const Entries& entries) {
  return has_table(entries, "verdict") || is_judged_by_default(entries) ||
         std::ranges::any_of(later_recipes(entries), [](const LaterRecipe& later) {
           return read_verdict(later.keys.main).enabled;
         });
}

VerdictOptions read_verdict(const Entries& entries) {
  return verdict_table().read(entries, {.enabled = has_verdict_rules(entries)});
}

std::optional<std::string> label_in(std::string_view key) {
  const std::size_t start = kClassRules.size() + 1;
  const std::size_t end = key.rfind('.');
  if (!key.starts_with(kClassRules) || end == std::string_view::npos || end < start) {
    return std::nullopt;
  }
  return std::string(key.substr(start, end - start));
}

}  // namespace foveal
