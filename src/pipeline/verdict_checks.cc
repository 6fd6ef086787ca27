// Completes a verdict's rules, and refuses those that could never fire or never be met.

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"
#include "pipeline/settings.h"

namespace foveal {
namespace {

class RuleChecker {
 public:
  explicit RuleChecker(const Settings& settings)
      : decode_(settings.decode), labels_(settings.labels), options_(settings.verdict) {}

  void check(const Entry& entry) const {
    const std::string_view rule = last_word(entry.key);
    const std::vector known = rules_of_decoder();
    if (std::ranges::count(known, rule) == 0) {
      entry.reject("is no rule for this decode.type, which takes " + alternatives(known));
    }
    const std::optional<std::string> label(label_in(entry.key));
    if (label) {
      require_label(entry, *label);
    }
    const VerdictRule& stated = label ? options_.classes.at(*label) : options_.usual;
    if (rule == "accept") {
      for (const std::string& accepted : options_.accept) {
        require_label(entry, accepted);
      }
    } else if (rule == "count" || rule == "pixels") {
      check_bounds(entry, (rule == "count" ? stated.count : stated.pixels).value_or(Bounds()));
    } else if (rule == "min_score" || rule == "max_score") {
      check_score(entry, (rule == "min_score" ? stated.min_score : stated.max_score).value_or(0));
    }
  }

  [[nodiscard]] VerdictOptions complete() const {
    VerdictOptions options = options_;
    const std::string background = background_label();
    if (decode_.type == DecodeType::segment && !background.empty()) {
      std::optional<Bounds>& pixels = options.classes[background].pixels;
      pixels = pixels.value_or(Bounds{0, INFINITY});
    }
    for (const std::string& label : labels_) {
      if (label != background) {
        options.classes.try_emplace(label);
      }
    }
    for (auto& [label, rule] : options.classes) {
      const auto inherit = [](auto& own, const auto& usual) { own = own ? own : usual; };
      inherit(rule.min_score, options.usual.min_score);
      inherit(rule.min_size, options.usual.min_size);
      inherit(rule.min_area, options.usual.min_area);
      inherit(rule.count, options.usual.count);
      inherit(rule.pixels, options.usual.pixels);
      inherit(rule.max_score, options.usual.max_score);
    }
    return options;
  }

  [[nodiscard]] bool can_reject(const VerdictOptions& complete) const {
    const auto fires = [&](const std::string& label, const VerdictRule& rule) {
      if (decode_.type != DecodeType::classify) {
        const Bounds bounds =
            (decode_.type == DecodeType::segment ? rule.pixels : rule.count).value_or(Bounds());
        return bounds.least > 0 || std::isfinite(bounds.most);
      }
      return accepts(label) ? rule.min_score.value_or(decode_.threshold()) > 0
                            : !options_.accept.empty() || rule.max_score.value_or(1) < 1;
    };
    return labels_.empty() ? fires("", complete.usual)
                           : std::ranges::any_of(complete.classes, [&](const auto& one) {
                               return fires(one.first, one.second);
                             });
  }

 private:
  [[nodiscard]] std::vector<std::string_view> rules_of_decoder() const {
    switch (decode_.type) {
      case DecodeType::classify: return {"accept", "min_score", "max_score"};
      case DecodeType::segment: return {"pixels"};
      default: return {"min_score", "min_size", "min_area", "count"};
    }
  }

  [[nodiscard]] bool accepts(std::string_view label) const {
    return std::ranges::count(options_.accept, label) > 0;
  }

  /// That of the class which stands for nothing, if there is one.
  [[nodiscard]] std::string background_label() const {
    const std::optional<int> id = decode_.background;
    if (!decode_.sources.contains("background") || !id || *id == DecodeOptions::kNoBackground) {
      return "";
    }
    return *id < std::ssize(labels_) ? labels_[*id] : std::to_string(*id);
  }

  void require_label(const Entry& entry, const std::string& label) const {
    if (labels_.empty()) {
      entry.reject("names a class, but the model has no labels; set model.labels");
    }
    if (std::ranges::count(labels_, label) == 0) {
      entry.reject(fmt::format("names '{}', which is no label; {}", label, hint_at_labels(label)));
    }
    if (decode_.type == DecodeType::boxes_scores && label == background_label()) {
      entry.reject("is for the background, which is never reported");
    }
  }

  [[nodiscard]] std::string hint_at_labels(std::string_view unknown) const {
    constexpr std::size_t kMostListed = 12;
    std::vector<std::string> lowered(labels_.size());
    std::ranges::transform(labels_, lowered.begin(), lowercase);
    const std::vector<std::string_view> candidates(lowered.begin(), lowered.end());
    if (const std::string_view near = nearest(unknown, candidates); !near.empty()) {
      return fmt::format("did you mean '{}'?",
                         labels_[std::ranges::find(lowered, near) - lowered.begin()]);
    }
    return labels_.size() > kMostListed
               ? "see model.labels"
               : "use " +
                     alternatives(std::vector<std::string_view>(labels_.begin(), labels_.end()));
  }

  void check_bounds(const Entry& entry, const Bounds& bounds) const {
    if (bounds.least > 0 && labels_.empty()) {
      entry.reject("asks for some of every class, but the model has no labels; set model.labels");
    }
    const double needed = std::isfinite(bounds.most) ? bounds.most + 1 : bounds.least;
    if (decode_.type != DecodeType::segment && needed > decode_.max_detections) {
      entry.reject(
          fmt::format("= {} cannot be judged from at most {} boxes; raise "
                      "decode.max_detections to {} or more",
                      entry.text, decode_.max_detections, needed));
    }
  }

  void check_score(const Entry& entry, float score) const {
    if (score < decode_.threshold()) {
      entry.reject(
          fmt::format("= {} is below decode.score = {}, and no such score is reported; "
                      "lower decode.score",
                      entry.text, decode_.threshold()));
    }
    if (decode_.type != DecodeType::classify) {
      return;
    }
    const std::optional label = label_in(entry.key);
    if (last_word(entry.key) == "min_score") {
      if (label ? !accepts(*label) : options_.accept.empty()) {
        entry.reject("is for classes in verdict.accept; to reject at a score, set max_score");
      }
    } else if (label && accepts(*label)) {
      entry.reject("is for classes that are not in verdict.accept");
    } else if (!reports_all_above(score, label.has_value())) {
      entry.reject(
          fmt::format("could miss a class that is not among the best {}; raise "
                      "decode.top_k",
                      decode_.top_k));
    }
  }

  /// Whether a class that scores more than this cannot go unnoticed for want of top_k.
  [[nodiscard]] bool reports_all_above(float score, bool is_for_one_class) const {
    const bool add_up_to_one = decode_.multi_label == MultiLabel::no;
    const bool best_tells = !is_for_one_class && options_.classes.empty() &&
                            std::ssize(options_.accept) < decode_.top_k;
    return best_tells || decode_.top_k >= std::ssize(labels_) || score >= 1 ||
           (add_up_to_one && (decode_.top_k + 1) * score >= 1);
  }

  const DecodeOptions& decode_;
  const std::vector<std::string>& labels_;
  const VerdictOptions& options_;
};

}  // namespace

VerdictOptions resolve_verdict(const Entries& entries, const Settings& settings) {
  if (!settings.rejects.folder.empty() && !has_table(entries, "verdict")) {
    fail(ErrorCode::bad_recipe, "rejects.folder would stay empty without a [verdict] table");
  }
  if (has_table(entries, "rejects") && find_entry(entries, "rejects.folder") == nullptr) {
    fail(ErrorCode::bad_recipe, "[rejects] does not say where to save them; set rejects.folder");
  }
  if (!settings.verdict.enabled) {
    return {};
  }
  if (settings.decode.type == DecodeType::raw) {
    fail(ErrorCode::bad_recipe, "[verdict] judges classes, boxes or masks, and decode.type is raw");
  }
  const RuleChecker checker(settings);
  for (const Entry& entry : entries) {
    if (entry.key.starts_with("verdict.") && entry.key != "verdict.enabled" &&
        entry.key != "verdict.allow_blank" && find_entry(entries, entry.key) == &entry) {
      checker.check(entry);
    }
  }
  VerdictOptions options = checker.complete();
  if (!checker.can_reject(options)) {
    fail(ErrorCode::bad_recipe, "no frame could break the rules of [verdict]; {}",
         settings.decode.type == DecodeType::classify
             ? "name the classes that pass in verdict.accept, or set a min_score or a max_score"
             : "give some class a limit");
  }
  return options;
}

}  // namespace foveal
