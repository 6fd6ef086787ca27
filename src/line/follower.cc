#include "line/follower.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "results/detections.h"

namespace foveal {
namespace {

constexpr std::string_view kBrokeOff = "its source broke off while it was in view";

}  // namespace

Follower::Follower(std::shared_ptr<const TrackPlan> plan)
    : plan_(std::move(plan)), tracks_(plan_->settings) {
  for (const CountOptions& options : plan_->counts) {
    Count& count = counts_.emplace_back(Count{options.name});
    for (const auto& [x, y] : options.outline()) {
      count.outline.push_back({static_cast<float>(x), static_cast<float>(y)});
    }
  }
}

double Follower::place(const Origin& origin) {
  source_ = origin.source;
  const double period = 1 / plan_->settings.frame_rate;
  if (origin.frame) {
    const std::size_t number = *origin.frame;
    const std::size_t missing = number - std::min(next_frame_.value_or(number), number);
    add_lost(missing);
    next_time_ += period * static_cast<double>(missing);
    next_frame_ = number + 1;
  }
  const double time =
      std::isfinite(origin.time.value_or(0)) ? origin.time.value_or(next_time_) : next_time_;
  repeats_ = std::exchange(time_, time) == time ? repeats_ + 1 : 1;
  next_time_ = time + period;
  return time;
}

void Follower::require_fit(const Origin& origin, Size frame) const {
  // A clock in whole seconds would hide all motion. One stamp that comes twice does no harm.
  constexpr int kMostRepeats = 2;
  const double time = origin.time.value_or(next_time_);
  require(std::isfinite(time), "a frame's time cannot be {}", time);
  require(time != time_ || repeats_ < kMostRepeats,
          "several frames have the time {}; give finer times, or none", time);
  if (frame != size_) {
    plan_->require_within(frame);
  }
}

void Follower::add_lost(std::size_t frames) {
  just_lost_ += frames;
  for (auto& [key, one] : followed_) {
    one.record.add_lost(frames);
  }
}

void Follower::lose(const Origin& origin) {
  place(origin);
  add_lost(1);
}

Follower::Followed& Follower::followed_for(const tracking::Track& track) {
  const auto [place, is_new] = followed_.try_emplace(track.key);
  Followed& one = place->second;
  if (is_new) {
    one.first_time = time_;
    one.record.add_lost(just_lost_);
    for (const CountOptions& count : plan_->counts) {
      one.passages.emplace_back(count);
    }
  }
  one.id = track.id;
  return one;
}

std::vector<EndedPart> Follower::follow(const Origin& origin, Result& result,
                                        std::optional<FrameViews> views, const KeepFrame& keep) {
  require_fit(origin, result.size);
  size_ = result.size;
  const FrameViews seen = views ? *std::move(views) : view_parts(result, *plan_);
  const double time = place(origin);
  add_lost(seen.is_blank ? 1 : 0);
  std::vector<tracking::Sighting> sightings;
  for (const PartView& view : seen.parts) {
    const Detection& one = result.detections[view.row];
    // However weak, a box with a fault must come to a verdict.
    const float least = view.faults.empty() ? 0 : plan_->settings.start_score;
    sightings.push_back({one.box, std::max(one.score, least), one.class_id});
  }
  const tracking::TrackSet::Update done = tracks_.update(sightings, time, plan_->view_in(result));

  std::vector<EndedPart> ended;
  if (done.has_restarted) {
    // What is in a zone will be counted into it again.
    for (auto& [key, one] : followed_) {
      std::ranges::for_each(one.passages, [](Passage& way) { way.end(false); });
      add_crossings(one);
    }
    give_up_all(kBrokeOff, ended);
    loose_.clear();
  }
  view_ = plan_->view_in(result);
  result.fields.push_back({"tracks"});
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    result.detections[seen.parts[i].row].track =
        done.tracks[i] < 0 ? 0 : tracks_.tracks()[done.tracks[i]].id;
  }
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (done.tracks[i] < 0) {
      blame_near({sightings[i].box, time, seen.parts[i].faults}, keep);
      continue;
    }
    const tracking::Track& track = tracks_.tracks()[done.tracks[i]];
    Followed& one = followed_for(track);
    one.record.add(seen.parts[i], result, time, keep);
    if (done.has_restarted) {
      one.record.cut_short(kBrokeOff);
    }
    blame_for_past(track, one, keep);
    if (track.id == 0) {
      remember({sightings[i].box, time, seen.parts[i].faults});
    }
    std::ranges::for_each(one.passages, [&](Passage& way) { way.move_to(sightings[i].box); });
    add_crossings(one);
  }
  for (const Stray& stray : seen.strays) {
    blame_near({result.detections[stray.row].box, time, stray.faults}, keep);
  }
  for (const std::int64_t key : done.left) {
    end(key, true, ended);
  }
  for (const std::int64_t key : done.vanished) {
    end(key, false, ended);
  }
  just_lost_ = seen.is_blank ? just_lost_ : 0;
  result.counts = counts_;
  return ended;
}

void Follower::blame_near(const LooseFault& fault, const KeepFrame& keep) {
  if (fault.reasons.empty()) {
    return;
  }
  bool is_taken = false;
  for (const tracking::Track& track : tracks_.tracks()) {
    if (box_iou(track.motion.box(view_), fault.box) > (track.misses > 0 ? 0 : 0.5)) {
      followed_for(track).record.add_unseen(fault.reasons, keep);
      is_taken |= track.id > 0;
    }
  }
  if (!is_taken) {
    remember(fault);
  }
}

void Follower::remember(LooseFault fault) {
  constexpr std::size_t kMost = 256;
  if (!fault.reasons.empty()) {
    loose_.push_back(std::move(fault));
  }
  if (loose_.size() > kMost) {
    loose_.pop_front();
  }
}

void Follower::blame_for_past(const tracking::Track& track, Followed& one, const KeepFrame& keep) {
  if (track.hits != 2) {
    return;
  }
  for (const auto& [box, time, reasons] : loose_) {
    const Box then = track.motion.box(view_, (time - time_) * track.motion.velocity());
    const float x = (box.x1 + box.x2) / 2;
    const float y = (box.y1 + box.y2) / 2;
    if (time < one.first_time && one.first_time - time <= plan_->settings.max_age && x > then.x1 &&
        x < then.x2 && y > then.y1 && y < then.y2) {
      one.record.add_unseen(reasons, keep);
    }
  }
}

void Follower::add_crossings(Followed& one) {
  for (std::size_t i = 0; one.id > 0 && i < counts_.size(); ++i) {
    const auto [in, out] = one.passages[i].take();
    const std::vector<std::string>& on = plan_->counts[i].on;
    const std::string& label = one.record.label();
    if (in + out == 0 || (!on.empty() && std::ranges::count(on, label) == 0)) {
      continue;
    }
    const auto add_to = [in = in, out = out](Crossings& sum) {
      sum = {sum.in + in, sum.out + out};
    };
    add_to(counts_[i].total);
    if ((on.empty() ? plan_->labels : on).size() != 1) {
      add_to(counts_[i].classes[label]);
    }
  }
}

void Follower::end(std::int64_t key, bool has_left, std::vector<EndedPart>& ended) {
  Followed one = std::move(followed_.extract(key).mapped());
  std::ranges::for_each(one.passages, [&](Passage& way) { way.end(has_left); });
  add_crossings(one);
  if (one.id > 0 || one.record.has_faults()) {
    ended.push_back(one.record.finish(one.id, *plan_, view_, true));
  }
}

void Follower::give_up_all(std::string_view why, std::vector<EndedPart>& ended) {
  for (auto& [key, one] : std::exchange(followed_, {})) {
    if (!why.empty()) {
      one.record.cut_short(why);
    }
    if (one.id > 0 || one.record.has_faults()) {
      ended.push_back(one.record.finish(one.id, *plan_, view_, false));
    }
  }
}

std::vector<EndedPart> Follower::finish() {
  std::vector<EndedPart> ended;
  give_up_all(plan_->settings.allow_unfinished ? "" : "it was still in view when its source ended",
              ended);
  return ended;
}

}  // namespace foveal
