#include "line/follower.h"

#include <algorithm>
#include <utility>

#include "results/detections.h"

namespace foveal {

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
  if (origin.frame && next_frame_ && *origin.frame > *next_frame_) {
    add_lost(*origin.frame - *next_frame_);
    next_time_ += period * static_cast<double>(*origin.frame - *next_frame_);
  }
  next_frame_ = origin.frame ? std::optional(*origin.frame + 1) : next_frame_;
  const double time = origin.time.value_or(next_time_);
  next_time_ = time + period;
  return time;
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
  if (result.size != size_) {
    plan_->require_within(result.size);
    size_ = result.size;
  }
  const FrameViews seen = views ? *std::move(views) : view_parts(result, *plan_);
  const double time = place(origin);
  add_lost(seen.is_blank ? 1 : 0);
  std::vector<tracking::Sighting> sightings;
  for (const PartView& view : seen.parts) {
    const Detection& one = result.detections[view.row];
    sightings.push_back({one.box, one.score, one.class_id});
  }
  const tracking::TrackSet::Update done = tracks_.update(sightings, time, plan_->view_in(result));

  std::vector<EndedPart> ended;
  if (done.has_restarted) {
    give_up_all("its source broke off while it was in view", ended);
  }
  result.fields.push_back({"tracks"});
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    result.detections[seen.parts[i].row].track =
        done.tracks[i] < 0 ? 0 : tracks_.tracks()[done.tracks[i]].id;
  }
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (done.tracks[i] >= 0) {
      Followed& one = followed_for(tracks_.tracks()[done.tracks[i]]);
      one.record.add(seen.parts[i], result, time, keep);
      std::ranges::for_each(one.passages, [&](Passage& way) { way.move_to(sightings[i].box); });
      add_crossings(one);
    } else {
      blame_near(sightings[i].box, seen.parts[i].faults, result, keep);
    }
  }
  for (const Stray& stray : seen.strays) {
    blame_near(result.detections[stray.row].box, stray.faults, result, keep);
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

void Follower::blame_near(const Box& box, const Reasons& faults, const Result& result,
                          const KeepFrame& keep) {
  for (const tracking::Track& track :
       faults.empty() ? tracks_.tracks().first(0) : tracks_.tracks()) {
    if (box_iou(track.motion.box(plan_->view_in(result)), box) > (track.misses > 0 ? 0 : 0.5)) {
      followed_for(track).record.add_unseen(faults, keep);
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
    ended.push_back(one.record.finish(one.id, *plan_,
                                      one.id > 0 ? "" : "it was seen too briefly to be tracked"));
  }
}

void Follower::give_up_all(std::string_view why, std::vector<EndedPart>& ended) {
  for (auto& [key, one] : std::exchange(followed_, {})) {
    if (one.id > 0 || one.record.has_faults()) {
      ended.push_back(one.record.finish(one.id, *plan_, why));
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
