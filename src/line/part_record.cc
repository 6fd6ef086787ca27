#include "line/part_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace foveal {

void PartRecord::add(const PartView& view, const Result& result, double time,
                     const KeepFrame& keep) {
  const Detection& one = result.detections[view.row];
  if (const std::int64_t votes = ++votes_[one.class_id];
      part_.frames == 0 || votes > votes_[part_.class_id]) {
    part_.class_id = one.class_id;
    part_.label = one.label;
  }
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

EndedPart PartRecord::finish(std::int64_t id, const TrackPlan& plan,
                             std::string_view cut_short) const {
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
  if (!cut_short.empty()) {
    reasons.emplace_back(cut_short);
  }
  ended.part.verdict = {reasons.empty(), std::move(reasons)};
  return ended;
}

}  // namespace foveal
