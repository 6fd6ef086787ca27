// The rules that bound how much of each class a frame has.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "line/rules.h"

namespace foveal {

std::string in_words(const Bounds& bounds) {
  if (bounds.least == bounds.most) {
    return bounds.most == 0 ? "none" : fmt::format("exactly {}", bounds.most);
  }
  if (bounds.least == 0) {
    return fmt::format("at most {}", bounds.most);
  }
  return std::isinf(bounds.most) ? fmt::format("at least {}", bounds.least)
                                 : fmt::format("{} to {}", bounds.least, bounds.most);
}

namespace {

class AmountRules final : public Rules {
 public:
  AmountRules(const Field& field, const Measure& amount, const Decoding& decoding)
      : Rules(field, decoding), amount_(amount) {
    for (const FieldInfo& filled : decoding.fields) {
      std::ranges::copy_if(field_named(filled.name).measures(), std::back_inserter(filters_),
                           [](const Measure& one) { return one.use == Measure::Use::filter; });
    }
  }

  [[nodiscard]] std::vector<std::string_view> words() const override {
    std::vector<std::string_view> all;
    std::ranges::transform(filters_, std::back_inserter(all), &Measure::rule);
    all.push_back(amount_.rule);
    return all;
  }

  void check(const Entry& entry, const VerdictOptions& stated) const override {
    const std::string_view rule = last_word(entry.key);
    const Bounds bounds = rules_set_by(entry, stated).get(rule).value_or(Bounds());
    if (rule == "min_score" && reporting_.finds_blobs) {
      entry.reject("has no effect on blobs, which all score 1; use min_pixels or min_length");
    } else if (rule == "min_score") {
      require_reported(entry, bounds.least);
    } else if (rule == amount_.rule) {
      check_bounds(entry, bounds);
    }
  }

  void add_defaults(VerdictOptions& options) const override {
    if (reporting_.background && reporting_.reports_background) {
      options.classes[background_label(labels_, reporting_)].try_emplace(std::string(amount_.rule),
                                                                         Bounds{0, INFINITY});
    }
  }

  [[nodiscard]] bool can_fire(const std::string& label,
                              const VerdictOptions& options) const override {
    const Bounds bounds = bounds_in(options.rules_for(label));
    return bounds.least > 0 || std::isfinite(bounds.most);
  }

  [[nodiscard]] std::string_view remedy() const override { return "give some class a limit"; }

  void judge(const Result& result, const VerdictOptions& options,
             std::vector<std::string>& reasons) const override {
    const std::size_t before = reasons.size();
    for (const auto& [label, amount] : amounts_in(result, options)) {
      if (const Bounds bounds = bounds_in(options.rules_for(label));
          amount < bounds.least || amount > bounds.most) {
        reasons.push_back(
            fmt::format("{}: {} {}, expected {}", label, amount, amount_.unit, in_words(bounds)));
      }
    }
    const std::optional<FullList>& full = result.full_list;
    if (reasons.size() == before && full && could_reject(options, full->score)) {
      reasons.push_back(
          fmt::format("the list of boxes is full at {}, and may hide a fault", full->limit));
    }
  }

  [[nodiscard]] Severity severity(const VerdictOptions& options) const override {
    if (amount_.use == Measure::Use::count && !reporting_.finds_blobs) {
      const bool has_further_limits =
          std::ranges::any_of(std::views::values(options.classes), [&](const ClassRules& rules) {
            return bounds_in(rules).least > 0 ||
                   rules.get("min_score").value_or(Bounds()).least !=
                       options.usual.get("min_score").value_or(Bounds()).least;
          });
      return {has_further_limits ? "" : "verdict.min_score", true,
              [this, &options](const Result& result) { return deciding_score(result, options); }};
    }
    return {fmt::format("the {} beyond a class's limit", amount_.rule), false,
            [this, &options](const Result& result) {
              double excess = 0;
              for (const auto& [label, amount] : amounts_in(result, options)) {
                const auto [least, most] = bounds_in(options.rules_for(label));
                excess = std::max({excess, amount - most, least - amount});
              }
              return excess;
            }};
  }

 private:
  /// The score of the box that would be one too many, or 1 less that of the last that is needed.
  [[nodiscard]] double deciding_score(const Result& result, const VerdictOptions& options) const {
    std::map<std::string, std::vector<double>> scores;
    for (const auto& [label, rules] : options.classes) {
      scores[label];
    }
    for (std::size_t row = 0; const Detection& one : result.detections) {
      ClassRules others = options.rules_for(one.label);
      others.erase("min_score");
      if (counts(result, row++, others)) {
        scores[one.label].push_back(one.score);
      }
    }
    double worst = 0;
    for (const auto& [label, own] : scores) {
      const auto ranked = [&list = own](double rank) {
        return rank < std::ssize(list) ? list[static_cast<std::size_t>(rank)] : 0;
      };
      const auto [least, most] = bounds_in(options.rules_for(label));
      worst = std::max({worst, ranked(most), least > 0 ? 1 - ranked(least - 1) : 0});
    }
    return worst;
  }

  [[nodiscard]] Bounds bounds_in(const ClassRules& rules) const {
    return rules.get(amount_.rule).value_or(amount_.is_optional ? Bounds{0, INFINITY} : Bounds());
  }

  void check_bounds(const Entry& entry, const Bounds& bounds) const {
    if (bounds.least > 0 && labels_.empty()) {
      entry.reject("asks for some of every class, but the model has no labels; set model.labels");
    }
    const double needed = std::isfinite(bounds.most) ? bounds.most + 1 : bounds.least;
    if (amount_.use == Measure::Use::count && needed > reporting_.max_rows) {
      entry.reject(
          fmt::format("= {} cannot be judged from at most {} boxes; raise "
                      "decode.max_detections to {} or more",
                      entry.text, reporting_.max_rows, needed));
    }
  }

  [[nodiscard]] bool counts(const Result& result, std::size_t row, const ClassRules& rules) const {
    return std::ranges::all_of(filters_, [&](const Measure& measure) {
      const std::optional bounds = rules.get(measure.rule);
      return !bounds || measure.of(result, row) >= bounds->least;
    });
  }

  /// Of each label that was found or is asked for.
  [[nodiscard]] std::map<std::string, std::int64_t> amounts_in(
      const Result& result, const VerdictOptions& options) const {
    std::map<std::string, std::int64_t> found;
    for (const auto& [label, rules] : options.classes) {
      if (bounds_in(rules).least > 0) {
        found.emplace(label, 0);
      }
    }
    std::vector<Column> columns;
    field_.add_columns(result, {}, columns);
    for (std::size_t row = 0; const std::string& label : row_labels(columns)) {
      found[label] +=
          counts(result, row, options.rules_for(label)) ? std::llround(amount_.of(result, row)) : 0;
      ++row;
    }
    return found;
  }

  /// Whether a row that scores no more than this could be one too many.
  [[nodiscard]] bool could_reject(const VerdictOptions& options, float score) const {
    const auto limits = [&](const ClassRules& rules) {
      return std::isfinite(bounds_in(rules).most) &&
             rules.get("min_score").value_or(Bounds()).least <= score;
    };
    return limits(options.usual) ||
           std::ranges::any_of(std::views::values(options.classes), limits);
  }

  const Measure& amount_;
  std::vector<Measure> filters_;
};

}  // namespace

std::unique_ptr<Rules> make_amount_rules(const Field& field, const Measure& amount,
                                         const Decoding& decoding) {
  return std::make_unique<AmountRules>(field, amount, decoding);
}

}  // namespace foveal
