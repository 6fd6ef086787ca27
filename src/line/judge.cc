#include "line/judge.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "ops/blank.h"
#include "pipeline/cascade/later_model.h"
#include "pipeline/cascade/links.h"
#include "results/fields/then.h"

namespace foveal {
namespace {

using AllRules = std::vector<std::unique_ptr<Rules>>;

AllRules rules_for_fields(const Resolved& resolved) {
  const Decoding& decoding = resolved.decoding;
  AllRules all;
  for (const FieldInfo& filled : decoding.fields) {
    // The further fields add to the rows of the first.
    const Field& field = field_named(decoding.fields.front().name);
    for (const Measure& measure : field_named(filled.name).measures()) {
      if (measure.use == Measure::Use::rank) {
        all.push_back(make_ranking_rules(field, decoding));
      } else if (measure.use != Measure::Use::filter) {
        all.push_back(make_amount_rules(field, measure, decoding));
      }
    }
  }
  if (all.empty() && !has_field(resolved.fields, "text") && !has_field(resolved.fields, "codes")) {
    fail(ErrorCode::bad_recipe, "[verdict] has no rule for the {} that this decode.type gives",
         decoding.fields.front().name);
  }
  return all;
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
      require_reported_labels(entry, {&*label, 1}, decoding);
    }
    if (word == "accept" && !stated.accept.empty()) {
      require_reported_labels(entry, stated.accept, decoding);
    }
    return rules->check(entry, stated);
  }
  entry.reject(known.empty()
                   ? "is no rule for text or codes"
                   : "is no rule for this decode.type, which takes " + alternatives(known));
}

VerdictOptions completed(VerdictOptions options, const AllRules& all, const Decoding& decoding) {
  for (const auto& rules : all) {
    rules->add_defaults(options);
  }
  for (const std::string& label : reported_labels(decoding)) {
    options.classes.try_emplace(label);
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

/// With the usual count of 0, each box that is tracked or looked at again would be a fault, and
/// with any, a frame whose part was missed would pass. So this asks, unless another rule sees to
/// it.
void settle_counts(const LoadedModel& loaded, const TrackPlan* tracks, bool asks_for_text,
                   VerdictOptions& options) {
  const std::vector<std::string> all = reported_labels(loaded.resolved.decoding);
  const auto has_own = [&](const std::string& label) {
    return options.classes.contains(label) && options.classes[label].contains("count");
  };
  const auto ask = [&](const std::string& label, const std::string& use) {
    if (!has_own(label) && !options.usual.contains("count")) {
      fail(ErrorCode::bad_recipe,
           "{} '{}', so [verdict] must say how many of those are good; set {}.count to a number, "
           "[least, most] or \"any\"",
           use, label, all.size() > 1 ? "verdict.classes." + label : "verdict");
    }
  };
  if (tracks != nullptr && tracks->labels.size() == 1) {
    options.classes[tracks->labels.front()].try_emplace("count", Bounds{0, INFINITY});
  } else if (asks_for_text && all == std::vector<std::string>{"text"}) {
    options.usual.try_emplace("count", Bounds{0, INFINITY});
  }
  for (const std::string& label : tracks != nullptr ? tracks->labels : std::vector<std::string>()) {
    ask(label, "track.classes has");
  }
  for (const auto& later : loaded.later) {
    const ThenOptions& then = later->options();
    const std::vector<std::string> named = then.on.empty() ? all : then.on;
    for (const std::string& label : named.empty() ? std::vector<std::string>{"0"} : named) {
      ask(label, fmt::format("then.{} runs on", then.name));
    }
  }
}

/// What a later model finds would pass, unless it has rules. Text and codes may just be for the
/// record.
void require_later_rules(const LoadedModel& loaded) {
  const std::vector<LaterRecipe> recipes = later_recipes(loaded.entries);
  for (std::size_t i = 0; i < loaded.later.size(); ++i) {
    const std::vector<FieldInfo>& fields = loaded.later[i]->resolved().fields;
    if (!loaded.later[i]->is_judged() && !field_named(fields.front().name).measures().empty() &&
        !has_field(fields, "text") && !has_field(fields, "codes") &&
        find_entry(recipes[i].keys.main, "verdict.enabled") == nullptr) {
      fail(ErrorCode::bad_recipe,
           "then.{} has no rules, so nothing that it finds would reject a frame; give it some, or "
           "set its verdict.enabled to false",
           recipes[i].options.name);
    }
  }
}

VerdictOptions without_least_amounts(VerdictOptions options) {
  const auto lower = [](ClassRules& rules) {
    for (auto& [rule, bounds] : rules) {
      bounds.least = rule.starts_with("min_") ? bounds.least : 0;
    }
  };
  lower(options.usual);
  std::ranges::for_each(std::views::values(options.classes), lower);
  return options;
}

/// The highest score of what may be a fault.
double clearest_sign(const Result& result, const TrackPlan* tracks) {
  double highest = 0;
  for (const Detection& one : result.detections) {
    highest = tracks != nullptr && !tracks->follows(one.label)
                  ? std::max<double>(highest, one.score)
                  : highest;
  }
  for_each_later(result, [&](const Later& later) {
    const Result& own = later.result;
    const bool is_ng = own.verdict && !own.verdict->ok;
    highest = std::max<double>({highest, own.anomaly ? own.anomaly->score : 0,
                                is_ng && !own.classes.empty() ? own.classes[0].score : 0,
                                is_ng && !own.detections.empty() ? own.detections[0].score : 0});
  });
  return highest;
}

void add_new(const Reasons& more, Reasons& reasons) {
  for (const std::string& reason : more) {
    if (std::ranges::count(reasons, reason) == 0) {
      reasons.push_back(reason);
    }
  }
}

}  // namespace

Judge::Judge(const LoadedModel& loaded, std::shared_ptr<const TrackPlan> tracks)
    : rules_(rules_for_fields(loaded.resolved)),
      reading_(loaded.entries, loaded.resolved.fields),
      tracks_(std::move(tracks)),
      region_(loaded.resolved.preprocess.region),
      keeps_depth_(loaded.resolved.preprocess.keep_depth) {
  const Decoding& decoding = loaded.resolved.decoding;
  require_whole_results(decoding);
  VerdictOptions stated = read_verdict(loaded.entries);
  for (const Entry* entry : entries_in(loaded.entries, "verdict")) {
    if (entry->key != "verdict.enabled" && entry->key != "verdict.allow_blank" &&
        !ReadingRules::has_key(entry->key)) {
      check_rule(*entry, rules_, stated, decoding);
    }
  }
  require_later_rules(loaded);
  settle_counts(loaded, tracks_.get(), reading_.asks_for_text(), stated);
  options_ = completed(stated, rules_, decoding);
  limits_ = without_least_amounts(options_);
  if (reading_.can_fire() || std::ranges::any_of(loaded.later, &LaterModel::is_judged)) {
    return;
  }
  const auto first = std::ranges::find_if(rules_, [&](const auto& rules) {
    return can_reject(*rules, options_, !decoding.labels.empty());
  });
  if (first == rules_.end()) {
    fail(ErrorCode::bad_recipe, "no frame could break the rules of [verdict]; {}",
         rules_.empty() ? "say what must be read" : rules_.front()->remedy());
  }
  deciding_ = tracks_ ? nullptr : first->get();
}

Severity Judge::severity() const {
  if (deciding_ != nullptr) {
    return deciding_->severity(options_);
  }
  return {.of = [this](const Result& result) {
    return (result.verdict && result.verdict->ok ? 0 : 1) + clearest_sign(result, tracks_.get());
  }};
}

bool Judge::is_blank(const FramePart& part) const {
  if (part.excerpt_of) {
    return !ops::rules_out_blank(part.pixels, part.full_size) &&
           ops::is_blank(part.excerpt_of(), region_, keeps_depth_);
  }
  // A box on a plain surface says nothing of the camera.
  return ops::is_blank(part.pixels, part.box ? Rect{} : region_, keeps_depth_);
}

void Judge::add_faults(const Result& result, const VerdictOptions& options,
                       Reasons& reasons) const {
  Reasons found;
  for (const auto& rules : rules_) {
    rules->judge(result, options, found);
  }
  for (const Detection& one : result.detections) {
    for (const Later& later : one.then) {
      for (const std::string& reason : later.error
                                           ? Reasons{later.error->what()}
                                           : later.result.verdict.value_or(Verdict()).reasons) {
        found.push_back(fmt::format("{}, in {}: {}", one.label, later.name, reason));
      }
      if (!later.result.verdict) {
        for_each_later(later.result, [&](const Later& inner) {
          if (inner.error) {
            found.push_back(
                fmt::format("{}, in {}: {}", one.label, inner.name, inner.error->what()));
          }
        });
      }
    }
  }
  add_new(found, reasons);
}

void Judge::judge_whole(const Result& result, Reasons& reasons) const {
  add_faults(result, options_, reasons);
  reading_.limit(result.codes, reasons);
  add_new(reading_.unread(result.text.value_or(""), result.codes), reasons);
}

void Judge::judge_view(const Result& result, PartView& view) const {
  Result own = rows_of(result, view.own, *tracks_, view.is_whole);
  add_faults(own, view.is_whole ? options_ : limits_, view.faults);
  // What may be a neighbour's can be one too many, and cannot make up for one that is missing.
  if (!view.shared.empty()) {
    std::vector<std::size_t> rows = view.own;
    rows.insert(rows.end(), view.shared.begin(), view.shared.end());
    own = rows_of(result, rows, *tracks_, view.is_whole);
    add_faults(own, limits_, view.faults);
  }
  reading_.limit(view.codes, view.faults);
  view.unread = reading_.unread(view.text, view.codes);
  view.severity = static_cast<double>(view.faults.size()) + clearest_sign(own, tracks_.get());
}

FrameViews Judge::judge_views(const Result& result, Reasons& reasons) const {
  FrameViews views = view_parts(result, *tracks_);
  std::vector<std::size_t> rows;
  for (Stray& stray : views.strays) {
    add_faults(rows_of(result, {&stray.row, 1}, *tracks_), limits_, stray.faults);
    rows.push_back(stray.row);
  }
  add_faults(rows_of(result, rows, *tracks_), limits_, reasons);
  views.has_own_fault = !reasons.empty();
  for (PartView& view : views.parts) {
    judge_view(result, view);
    add_new(view.faults, reasons);
    add_new(view.is_whole ? view.unread : Reasons(), reasons);
  }
  return views;
}

FrameViews Judge::judge(const FramePart& part, Result& result) const {
  Stopwatch stopwatch;
  Reasons reasons;
  const bool is_blind = !options_.allow_blank && is_blank(part);
  if (is_blind) {
    reasons.emplace_back(
        "the frame is blank; check the camera and the light, or set verdict.allow_blank");
  }
  FrameViews views;
  if (tracks_) {
    views = judge_views(result, reasons);
  } else {
    judge_whole(result, reasons);
  }
  views.is_blank = is_blind;
  result.verdict = {reasons.empty(), std::move(reasons)};
  result.ms.decode += stopwatch.lap();
  return views;
}

void Judge::judge_crop(Result& result) const {
  Reasons reasons;
  judge_whole(result, reasons);
  result.verdict = {reasons.empty(), std::move(reasons)};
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
