#include "line/tracking/track_set.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "results/detections.h"

namespace foveal::tracking {
namespace {

/// However slow the camera, a track outlasts so many frames that miss it.
constexpr int kFewestMisses = 2;

/// Their median, if most of them lie within a quarter of its length from it. Otherwise zero.
Vertex shared_by_most(std::vector<Vertex> all) {
  const auto middle = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, middle, {}, &Vertex::x);
  const double x = middle->x;
  std::ranges::nth_element(all, middle, {}, &Vertex::y);
  const Vertex median{x, middle->y};
  const auto is_near = [&](Vertex one) {
    return 16 * dot(one - median, one - median) <= dot(median, median);
  };
  return 3 * std::ranges::count_if(all, is_near) >= 2 * std::ssize(all) ? median : Vertex{};
}

}  // namespace

TrackSet::TrackSet(const TrackOptions& options) : options_(options) {
  require(options.frame_rate > 0 && std::isfinite(options.frame_rate),
          "frame_rate must be above 0, not {}", options.frame_rate);
  require(options.start_score >= 0 && options.start_score <= 1,
          "start_score must be from 0 to 1, not {}", options.start_score);
  require(options.min_frames >= 1, "min_frames must be 1 or more, not {}", options.min_frames);
  require(options.max_age >= 0 && std::isfinite(options.max_age),
          "max_age must be 0 or more seconds, not {}", options.max_age);
}

bool TrackSet::follows(double time, const Box& view) const {
  constexpr double kLongestGap = 8;
  const double gap = time - time_.value_or(time);
  return !time_ || (view == view_ && gap >= 0 &&
                    gap <= std::max(options_.max_age, kLongestGap * interval_.value_or(gap)));
}

TrackSet::Update TrackSet::update(std::span<const Sighting> sightings, double time,
                                  const Box& view) {
  require(std::isfinite(time), "a frame's time cannot be {}", time);
  Update done{.has_restarted = !follows(time, view)};
  if (done.has_restarted) {
    tracks_.clear();
    time_.reset();
    interval_.reset();
  }
  const double seconds = time - time_.value_or(time);
  if (seconds > 0) {
    interval_ = std::lerp(interval_.value_or(seconds), seconds, 0.1);
  }
  time_ = time;
  view_ = view;
  for (Track& track : tracks_) {
    track.motion.advance(seconds);
  }

  const Scene scene{tracks_, sightings, view, options_.start_score, seconds};
  if (const std::optional shift = common_shift(scene)) {
    for (Track& track : tracks_) {
      track.motion.push(*shift, seconds);
    }
  }
  done.tracks = associate(scene);
  for (Track& track : tracks_) {
    ++track.misses;
  }
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (done.tracks[i] >= 0) {
      carry_on(tracks_[done.tracks[i]], sightings[i]);
    }
  }
  remove_ended(done);
  learn_flow();
  start_new(sightings, done);
  return done;
}

void TrackSet::carry_on(Track& track, const Sighting& one) {
  const double time = time_.value_or(0);
  track.has_leapt |= track.hits == 1 && box_iou(track.motion.box(view_), one.box) < 0.2 &&
                     box_iou(track.last.box, one.box) < 0.2;
  track.motion.correct(one.box, view_, time - track.last_time);
  track.last = one;
  track.last_time = time;
  track.misses = 0;
  ++track.hits;
  confirm(track);
}

void TrackSet::confirm(Track& track) {
  if (track.id == 0 && track.hits >= std::max(options_.min_frames, track.has_leapt ? 3 : 1)) {
    track.id = ++last_id_;
  }
}

void TrackSet::remove_ended(Update& done) {
  std::vector<int> moved_to(tracks_.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < tracks_.size(); ++i) {
    const Track& track = tracks_[i];
    const Box box = track.motion.box(view_);
    const bool is_stale = track.id == 0
                              ? track.misses > 1
                              : track.misses > kFewestMisses &&
                                    time_.value_or(0) - track.last_time > options_.max_age;
    if (track.misses > 0 && (box.x1 >= box.x2 || box.y1 >= box.y2)) {
      done.left.push_back(track.key);
    } else if (is_stale) {
      done.vanished.push_back(track.key);
    } else {
      moved_to[i] = static_cast<int>(kept);
      tracks_[kept++] = track;
    }
  }
  tracks_.erase(tracks_.begin() + static_cast<std::ptrdiff_t>(kept), tracks_.end());
  for (int& index : done.tracks) {
    index = index < 0 ? index : moved_to[index];
  }
}

void TrackSet::learn_flow() {
  std::vector<Vertex> velocities;
  std::vector<Vertex> sizes;
  for (const Track& track : tracks_) {
    if (track.id > 0 && track.misses == 0 && track.hits > 1 && is_whole(track.last.box, view_)) {
      velocities.push_back(track.motion.velocity());
      sizes.push_back(track.motion.size());
    }
  }
  if (!sizes.empty()) {
    flow_ = shared_by_most(std::move(velocities));
    usual_size_ = shared_by_most(std::move(sizes));
  }
}

void TrackSet::start_new(std::span<const Sighting> sightings, Update& done) {
  constexpr double kSameObject = 0.7;
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    const Sighting& one = sightings[i];
    const auto has_it = [&](const Track& track) {
      return track.misses == 0 && box_iou(track.last.box, one.box) > kSameObject;
    };
    if (done.tracks[i] >= 0 || one.score < options_.start_score || one.box.x1 >= one.box.x2 ||
        one.box.y1 >= one.box.y2 || std::ranges::any_of(tracks_, has_it)) {
      continue;
    }
    done.tracks[i] = static_cast<int>(tracks_.size());
    Track& track = tracks_.emplace_back(
        Track{++last_key_, Motion(one.box, view_, usual_size_, flow_), one, time_.value_or(0)});
    confirm(track);
  }
}

}  // namespace foveal::tracking
