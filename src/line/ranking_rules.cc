// The rules for a classifier's best classes.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "line/rules.h"

namespace foveal {
namespace {

bool accepts(const VerdictOptions& options, std::string_view label) {
  return std::ranges::count(options.accept, label) > 0;
}

std::optional<float> min_score(const ClassRules& rules) {
  const std::optional bounds = rules.get("min_score");
  return bounds ? std::optional<float>(bounds->least) : std::nullopt;
}

std::optional<float> max_score(const ClassRules& rules) {
  const std::optional bounds = rules.get("max_score");
  return bounds ? std::optional<float>(bounds->most) : std::nullopt;
}

class RankingRules final : public Rules {
 public:
  using Rules::Rules;

  [[nodiscard]] std::vector<std::string_view> words() const override {
    return {"accept", "min_score", "max_score"};
  }

  void check(const Entry& entry, const VerdictOptions& stated) const override {
    const std::string_view rule = last_word(entry.key);
    const std::optional label = label_in(entry.key);
    const ClassRules& rules = rules_set_by(entry, stated);
    if (rule == "min_score") {
      require_reported(entry, min_score(rules).value_or(0));
      if (label ? !accepts(stated, *label) : stated.accept.empty()) {
        entry.reject("is for classes in verdict.accept; to reject at a score, set max_score");
      }
    } else if (rule == "max_score") {
      const float score = max_score(rules).value_or(0);
      require_reported(entry, score);
      if (label && accepts(stated, *label)) {
        entry.reject("is for classes that are not in verdict.accept");
      }
      if (!reports_all_above(score, label.has_value(), stated)) {
        entry.reject(
            fmt::format("could miss a class that is not among the best {}; raise decode.top_k",
                        reporting_.max_rows));
      }
    }
  }

  [[nodiscard]] bool can_fire(const std::string& label,
                              const VerdictOptions& options) const override {
    const ClassRules& rules = options.rules_for(label);
    return accepts(options, label) ? min_score(rules).value_or(reporting_.threshold) > 0
                                   : !options.accept.empty() || max_score(rules).value_or(1) < 1;
  }

  [[nodiscard]] std::string_view remedy() const override {
    return "name the classes that pass in verdict.accept, or set a min_score or a max_score";
  }

  void judge(const Result& result, const VerdictOptions& options,
             std::vector<std::string>& reasons) const override {
    const std::vector<std::string_view> accepted(options.accept.begin(), options.accept.end());
    if (result.classes.empty() && !accepted.empty()) {
      reasons.push_back("no class is above decode.score, expected " + alternatives(accepted));
    }
    for (const Classification& one : result.classes) {
      const std::optional least = min_score(options.rules_for(one.label));
      const std::optional most = max_score(options.rules_for(one.label));
      const bool is_best = &one == result.classes.data();
      const auto add = [&](const std::string& expected) {
        reasons.push_back(
            fmt::format("{}: scores {:.4f}, expected {}", one.label, one.score, expected));
      };
      if (accepts(options, one.label)) {
        if (is_best && least && one.score < *least) {
          add(fmt::format("at least {}", *least));
        }
      } else if (is_best && !accepted.empty()) {
        add(alternatives(accepted) + " to be the best class");
      } else if (most && one.score > *most) {
        add(fmt::format("at most {}", *most));
      }
    }
  }

  [[nodiscard]] Severity severity(const VerdictOptions& options) const override {
    const bool has_accepted = !options.accept.empty();
    return {has_accepted ? "1 less the accepted class's score" : "verdict.max_score", true,
            [&options, has_accepted](const Result& result) {
              const auto best = std::ranges::find_if(result.classes, [&](const auto& one) {
                return has_accepted ? accepts(options, one.label)
                                    : max_score(options.rules_for(one.label)).has_value();
              });
              const double score = best != result.classes.end() ? best->score : 0;
              return has_accepted ? 1 - score : score;
            }};
  }

 private:
  /// Whether a class that scores more than this cannot go unnoticed for want of top_k.
  [[nodiscard]] bool reports_all_above(float score, bool is_for_one_class,
                                       const VerdictOptions& stated) const {
    const int top_k = reporting_.max_rows;
    const bool best_tells =
        !is_for_one_class && stated.classes.empty() && std::ssize(stated.accept) < top_k;
    return best_tells || top_k >= std::ssize(labels_) || score >= 1 ||
           (reporting_.scores_add_up_to_one && (top_k + 1) * score >= 1);
  }
};

}  // namespace

std::unique_ptr<Rules> make_ranking_rules(const Field& field, const Decoding& decoding) {
  return std::make_unique<RankingRules>(field, decoding);
}

}  // namespace foveal
