// Judges one result by the recipe's rules.

#include "pipeline/verdict.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"
#include "pipeline/settings.h"

namespace foveal {
namespace {

using Reasons = std::vector<std::string>;

const VerdictRule& rule_for(const VerdictOptions& options, const std::string& label) {
  const auto found = options.classes.find(label);
  return found == options.classes.end() ? options.usual : found->second;
}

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

/// Holds what was `found` of each label against one limit of its rule, also where that is nothing.
void judge_amounts(std::map<std::string, std::int64_t> found, const VerdictOptions& options,
                   std::optional<Bounds> VerdictRule::* limit, std::string_view unit,
                   Reasons& reasons) {
  for (const auto& [label, rule] : options.classes) {
    if ((rule.*limit).value_or(Bounds()).least > 0) {
      found.emplace(label, 0);
    }
  }
  for (const auto& [label, amount] : found) {
    const Bounds bounds = (rule_for(options, label).*limit).value_or(Bounds());
    if (amount < bounds.least || amount > bounds.most) {
      reasons.push_back(
          fmt::format("{}: {} {}, expected {}", label, amount, unit, in_words(bounds)));
    }
  }
}

bool counts_under(const VerdictRule& rule, const Detection& one) {
  const float width = one.box.x2 - one.box.x1;
  const float height = one.box.y2 - one.box.y1;
  return one.score >= rule.min_score.value_or(-INFINITY) &&
         std::max(width, height) >= rule.min_size.value_or(-INFINITY) &&
         width * height >= rule.min_area.value_or(-INFINITY);
}

/// Whether a box that scores no more than this could be one too many.
bool could_reject(const VerdictOptions& options, float score) {
  const auto limits = [&](const VerdictRule& rule) {
    return std::isfinite(rule.count.value_or(Bounds()).most) && rule.min_score.value_or(0) <= score;
  };
  return limits(options.usual) ||
         std::ranges::any_of(options.classes, [&](const auto& one) { return limits(one.second); });
}

void judge_boxes(const Result& result, const VerdictOptions& options,
                 const std::optional<FullList>& full_list, Reasons& reasons) {
  std::map<std::string, std::int64_t> found;
  for (const Detection& one : result.detections) {
    found[one.label] += counts_under(rule_for(options, one.label), one) ? 1 : 0;
  }
  judge_amounts(std::move(found), options, &VerdictRule::count, "found", reasons);
  if (reasons.empty() && full_list && could_reject(options, full_list->score)) {
    reasons.push_back(
        fmt::format("the list of boxes is full at {}, and may hide a fault", full_list->limit));
  }
}

void judge_mask(const Result& result, const VerdictOptions& options, Reasons& reasons) {
  std::map<std::string, std::int64_t> found;
  for (const Segment& one : result.segments) {
    found[one.label] += one.pixels;
  }
  judge_amounts(std::move(found), options, &VerdictRule::pixels, "pixels", reasons);
}

void judge_ranking(const Result& result, const VerdictOptions& options, Reasons& reasons) {
  const std::vector<std::string_view> accepted(options.accept.begin(), options.accept.end());
  if (result.classes.empty() && !accepted.empty()) {
    reasons.push_back("no class is above decode.score, expected " + alternatives(accepted));
  }
  for (const Classification& one : result.classes) {
    const VerdictRule& rule = rule_for(options, one.label);
    const bool is_best = &one == result.classes.data();
    const auto add = [&](const std::string& expected) {
      reasons.push_back(
          fmt::format("{}: scores {:.4f}, expected {}", one.label, one.score, expected));
    };
    if (std::ranges::count(accepted, one.label) > 0) {
      if (is_best && rule.min_score && one.score < *rule.min_score) {
        add(fmt::format("at least {}", *rule.min_score));
      }
    } else if (is_best && !accepted.empty()) {
      add(alternatives(accepted) + " to be the best class");
    } else if (rule.max_score && one.score > *rule.max_score) {
      add(fmt::format("at most {}", *rule.max_score));
    }
  }
}

}  // namespace

Verdict judge_frame(const Result& result, const Settings& settings, const Doubts& doubts) {
  Reasons reasons;
  switch (settings.decode.type) {
    case DecodeType::classify: judge_ranking(result, settings.verdict, reasons); break;
    case DecodeType::segment: judge_mask(result, settings.verdict, reasons); break;
    default: judge_boxes(result, settings.verdict, doubts.full_list, reasons);
  }
  if (doubts.is_blank) {
    reasons.insert(
        reasons.begin(),
        "the frame is blank; check the camera and the light, or set verdict.allow_blank");
  }
  return {reasons.empty(), std::move(reasons)};
}

}  // namespace foveal
