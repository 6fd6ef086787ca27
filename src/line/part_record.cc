#include "line/part_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "line/tracking/motion.h"

namespace foveal {
namespace {

ops::Vertex way_between(const Box& from, const Box& to) {
  return {(to.x1 + to.x2 - from.x1 - from.x2) / 2, (to.y1 + to.y2 - from.y1 - from.y2) / 2};
}

}  // namespace

void PartRecord::add(const PartView& view, const Result& result, double time,
                     const KeepFrame& keep) {
  const Detection& one = result.detections[view.row];
  if (const std::int64_t votes = ++votes_[one.class_id];
      part_.frames == 0 || votes > votes_[part_.class_id]) {
    part_.class_id = one.class_id;
    part_.label = one.label;
  }
  first_ = part_.frames == 0 ? one.box : first_;
  const auto [x, y] = way_between(part_.frames == 0 ? one.box : last_, one.box);
  longest_step_ = std::max(longest_step_, std::hypot(x, y));
  last_ = one.box;
  part_.first_time = part_.frames++ == 0 ? time : part_.first_time;
  part_.last_time = time;
  whole_ += view.is_whole ? 1 : 0;
  const double off_centre =
      std::hypot(one.box.x1 + one.box.x2 - static_cast<float>(result.size.width),
                 one.box.y1 + one.box.y2 - static_cast<float>(result.size.height));
  const bool is_faulty = !view.faults.empty();
  add_faults(view.faults, {is_faulty, view.is_whole, is_faulty ? view.severity : -off_centre},
             keep);
  add_reading(view);
}

void PartRecord::add_unseen(const Reasons& faults, const KeepFrame& keep) {
  ++unseen_;
  add_faults(faults, {true, false, 0}, keep);
}

void PartRecord::add_faults(const Reasons& faults, Rank rank, const KeepFrame& keep) {
  faulty_ += faults.empty() ? 0 : 1;
  if (!worst_ || rank > *worst_) {
    worst_ = rank;
    faults_ = faults;
    frame_ = keep ? keep() : nullptr;
  }
}

void PartRecord::add_reading(const PartView& view) {
  constexpr std::size_t kMostCodes = 64;
  const std::pair merit{-std::ssize(view.unread),
                        std::pow(view.text_score, 8) * std::ssize(view.text)};
  if (!best_reading_ || merit > *best_reading_) {
    best_reading_ = merit;
    unread_ = view.unread;
    part_.text = view.text;
  }
  for (const Code& code : view.codes) {
    if (part_.codes.size() < kMostCodes &&
        std::ranges::count(part_.codes, code.text, &Code::text) == 0) {
      part_.codes.push_back(code);
    }
  }
}

bool PartRecord::is_well_inside(const Box& box, double direction, const Box& view) const {
  // A detector may miss a part at the edge, and in a few frames more.
  constexpr double kMostSteps = 3;
  const ops::Vertex way = way_between(first_, last_);
  const double length = std::max(std::hypot(way.x, way.y), 1.0);
  const auto x = static_cast<float>(direction * way.x / length *
                                    ((box.x2 - box.x1) / 2 + kMostSteps * longest_step_));
  const auto y = static_cast<float>(direction * way.y / length *
                                    ((box.y2 - box.y1) / 2 + kMostSteps * longest_step_));
  return tracking::is_whole(box, view) &&
         tracking::is_whole({box.x1 + x, box.y1 + y, box.x2 + x, box.y2 + y}, view);
}

EndedPart PartRecord::finish(std::int64_t id, const TrackPlan& plan, const Box& view,
                             bool has_gone) const {
  EndedPart ended{part_, frame_};
  ended.part.track = id;
  if (!plan.has_verdicts) {
    return ended;
  }
  const TrackSettings& settings = plan.settings;
  Reasons reasons;
  // A view that the edge cuts may hide the fault, so it is no vote for the part.
  if (static_cast<double>(faulty_) >
      settings.max_ng_share * static_cast<double>(whole_ + unseen_)) {
    reasons = faults_;
  }
  reasons.insert(reasons.end(), unread_.begin(), unread_.end());
  if (whole_ == 0) {
    reasons.emplace_back("it was never wholly in view");
  }
  if (std::cmp_greater(lost_, settings.max_lost_frames)) {
    reasons.push_back(
        fmt::format("{} could not be judged while it was in view", counted(lost_, "frame")));
  }
  if (!cut_short_.empty()) {
    reasons.push_back(cut_short_);
  } else if (id == 0) {
    reasons.emplace_back("it was seen too briefly to be tracked");
  } else if (!settings.allow_inside) {
    // The rest of its way may have shown a fault, under another id or none.
    if (const bool is_late = is_well_inside(first_, -1, view);
        is_late || (has_gone && is_well_inside(last_, 1, view))) {
      reasons.push_back(
          fmt::format("it {} well inside the view; if parts do, set track.allow_inside",
                      is_late ? "appeared" : "vanished"));
    }
  }
  ended.part.verdict = {reasons.empty(), std::move(reasons)};
  return ended;
}

}  // namespace foveal
