#include "line/judge.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "ops/blank.h"

namespace foveal {
namespace {

using AllRules = std::vector<std::unique_ptr<Rules>>;

AllRules rules_for_fields(const Decoding& decoding) {
  AllRules all;
  // The further fields add to the rows of the first.
  const Field& field = field_named(decoding.fields.front().name);
  for (const FieldInfo& filled : decoding.fields) {
    for (const Measure& measure : field_named(filled.name).measures()) {
      if (measure.use == Measure::Use::rank) {
        all.push_back(make_ranking_rules(field, decoding));
      } else if (measure.use != Measure::Use::filter) {
        all.push_back(make_amount_rules(field, measure, decoding));
      }
    }
  }
  if (all.empty()) {
    fail(ErrorCode::bad_recipe, "[verdict] has no rule for the {} that this decode.type gives",
         decoding.fields.front().name);
  }
  return all;
}

std::string hint_at_labels(std::string_view unknown, const std::vector<std::string>& labels) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string> lowered(labels.size());
  std::ranges::transform(labels, lowered.begin(), lowercase);
  const std::vector<std::string_view> candidates(lowered.begin(), lowered.end());
  if (const std::string_view near = nearest(unknown, candidates); !near.empty()) {
    return fmt::format("did you mean '{}'?",
                       labels[std::ranges::find(lowered, near) - lowered.begin()]);
  }
  return labels.size() > kMostListed
             ? "see model.labels"
             : "use " + alternatives(std::vector<std::string_view>(labels.begin(), labels.end()));
}

void require_label(const Entry& entry, const std::string& label, const Decoding& decoding) {
  const std::vector<std::string>& labels = decoding.labels;
  if (labels.empty()) {
    entry.reject("names a class, but the model has no labels; set model.labels");
  }
  if (std::ranges::count(labels, label) == 0) {
    entry.reject(
        fmt::format("names '{}', which is no label; {}", label, hint_at_labels(label, labels)));
  }
  if (label == background_label(labels, decoding.reporting)) {
    if (!decoding.reporting.reports_background) {
      entry.reject("is for the background, which is never reported");
    }
  } else if (!decoding.reporting.reports(std::ranges::find(labels, label) - labels.begin())) {
    entry.reject(fmt::format("names '{}', which decode.classes leaves out", label));
  }
}

/// Throws where a fault could be missing from the results with no sign of it.
void require_whole_results(const Decoding& decoding) {
  if (!decoding.reporting.classes.empty() && decoding.labels.empty()) {
    fail(ErrorCode::bad_recipe,
         "[verdict] with decode.classes needs model.labels, which show that those classes exist");
  }
  if (decoding.reporting.assumes_list_size) {
    fail(ErrorCode::bad_recipe,
         "[verdict] needs to know when the model's list of boxes is full; set decode.list_size to "
         "the most that it gives, such as detections_per_img, max_per_img or keep_top_k");
  }
}

void check_rule(const Entry& entry, const AllRules& all, const VerdictOptions& stated,
                const Decoding& decoding) {
  const std::string_view word = last_word(entry.key);
  std::vector<std::string_view> known;
  for (const auto& rules : all) {
    const std::vector words = rules->words();
    std::ranges::copy_if(words, std::back_inserter(known),
                         [&](std::string_view one) { return std::ranges::count(known, one) == 0; });
    if (std::ranges::count(words, word) == 0) {
      continue;
    }
    if (const std::optional label = label_in(entry.key)) {
      require_label(entry, *label, decoding);
    }
    if (word == "accept") {
      std::ranges::for_each(
          stated.accept, [&](const std::string& label) { require_label(entry, label, decoding); });
    }
    return rules->check(entry, stated);
  }
  entry.reject("is no rule for this decode.type, which takes " + alternatives(known));
}

VerdictOptions completed(VerdictOptions options, const AllRules& all, const Decoding& decoding) {
  for (const auto& rules : all) {
    rules->add_defaults(options);
  }
  const std::string background = background_label(decoding.labels, decoding.reporting);
  for (int class_id = 0; const std::string& label : decoding.labels) {
    if (decoding.reporting.reports(class_id++) && label != background) {
      options.classes.try_emplace(label);
    }
  }
  for (auto& [label, own] : options.classes) {
    own.insert(options.usual.begin(), options.usual.end());
  }
  return options;
}

bool can_reject(const Rules& rules, const VerdictOptions& options, bool has_labels) {
  return has_labels ? std::ranges::any_of(
                          std::views::keys(options.classes),
                          [&](const std::string& label) { return rules.can_fire(label, options); })
                    : rules.can_fire("", options);
}

}  // namespace

Judge::Judge(const Entries& entries, const Resolved& resolved)
    : rules_(rules_for_fields(resolved.decoding)),
      region_(resolved.preprocess.region),
      keeps_depth_(resolved.preprocess.keep_depth) {
  const Decoding& decoding = resolved.decoding;
  require_whole_results(decoding);
  const VerdictOptions stated = read_verdict(entries);
  for (const Entry* entry : entries_in(entries, "verdict")) {
    if (entry->key != "verdict.enabled" && entry->key != "verdict.allow_blank") {
      check_rule(*entry, rules_, stated, decoding);
    }
  }
  options_ = completed(stated, rules_, decoding);
  const auto first = std::ranges::find_if(rules_, [&](const auto& rules) {
    return can_reject(*rules, options_, !decoding.labels.empty());
  });
  if (first == rules_.end()) {
    fail(ErrorCode::bad_recipe, "no frame could break the rules of [verdict]; {}",
         rules_.front()->remedy());
  }
  first_to_reject_ = first->get();
}

Severity Judge::severity() const { return first_to_reject_->severity(options_); }

bool Judge::is_blank(const FramePart& part) const {
  if (part.excerpt_of) {
    return !ops::rules_out_blank(part.pixels, part.full_size) &&
           ops::is_blank(part.excerpt_of(), region_, keeps_depth_);
  }
  // A box on a plain surface says nothing of the camera.
  return ops::is_blank(part.pixels, part.box ? Rect{} : region_, keeps_depth_);
}

void Judge::judge(const FramePart& part, Result& result) const {
  Stopwatch stopwatch;
  std::vector<std::string> reasons;
  if (!options_.allow_blank && is_blank(part)) {
    reasons.emplace_back(
        "the frame is blank; check the camera and the light, or set verdict.allow_blank");
  }
  for (const auto& rules : rules_) {
    rules->judge(result, options_, reasons);
  }
  // Several rules may find the list full.
  reasons.erase(std::ranges::unique(reasons).begin(), reasons.end());
  result.verdict = {reasons.empty(), std::move(reasons)};
  result.ms.decode += stopwatch.lap();
}

Purpose purpose_of(const VerdictOptions& options) {
  const auto limits_score = [](const ClassRules& rules) { return rules.contains("max_score"); };
  return {
      .is_judged = options.enabled,
      .limits_scores = options.enabled && options.accept.empty() &&
                       (limits_score(options.usual) ||
                        std::ranges::any_of(std::views::values(options.classes), limits_score))};
}

}  // namespace foveal
