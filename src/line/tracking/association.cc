#include "line/tracking/association.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "line/tracking/assignment.h"
#include "results/detections.h"

namespace foveal::tracking {
namespace {

constexpr float kSureScore = 0.5F;
/// The farthest that an object of unknown speed may move between two frames, in its own sizes.
constexpr double kReach = 3;

double best_overlap(const Box& box, std::span<const Sighting> sightings) {
  double best = 0;
  for (const Sighting& one : sightings) {
    best = std::max(best, box_iou(box, one.box));
  }
  return best;
}

/// How far a track may be from where it is expected after so many seconds, in its own sizes. One
/// that `is_alone` may have started, stopped or turned back, with no others to show it.
double reach_of(const Track& track, double seconds, bool is_alone) {
  const auto [x, y] = track.motion.velocity();
  const double step = std::hypot(x, y) * seconds / track.motion.scale();
  return track.hits == 1 || is_alone ? kReach : std::min(0.2 + 2 * seconds + step / 2, 1.0);
}

/// From 0 to 1 for a box of a like size within `reach` of the track's sizes, and otherwise 0.
double nearness(const Track& track, const Sighting& one, const Box& view, double reach) {
  constexpr double kLeastLikeness = 0.5;
  const Vertex shift = track.motion.shift_to(one.box, view);
  const double distance = std::sqrt(dot(shift, shift)) / track.motion.scale();
  if (distance >= reach || track.last.class_id != one.class_id) {
    return 0;
  }
  const double likeness = box_iou(track.motion.box(view, shift), one.box);
  return likeness > kLeastLikeness ? likeness * (1 - distance / reach) : 0;
}

class Matcher {
 public:
  explicit Matcher(const Scene& scene)
      : scene_(scene), track_of_(scene.sightings.size(), -1), is_taken_(scene.tracks.size()) {}

  /// Pairs those that are left and are chosen, wherever `gain(track's index, sighting)` is above 0.
  template <class ChooseTrack, class Gain>
  void match(const ChooseTrack& takes, float least_score, const Gain& gain) {
    free_.clear();
    for (int i = 0; i < std::ssize(track_of_); ++i) {
      if (track_of_[i] < 0 && scene_.sightings[i].score >= least_score) {
        free_.push_back(i);
      }
    }
    candidates_.clear();
    for (int track = 0; track < std::ssize(is_taken_); ++track) {
      if (is_taken_[track] || !takes(scene_.tracks[track])) {
        continue;
      }
      for (const int i : free_) {
        if (const double gained = gain(track, scene_.sightings[i]); gained > 0) {
          candidates_.push_back({track, i, gained});
        }
      }
    }
    for (const Pairing& pair : best_pairs(candidates_)) {
      track_of_[pair.column] = pair.row;
      is_taken_[pair.row] = true;
    }
  }

  std::vector<int> take() { return std::move(track_of_); }

 private:
  const Scene& scene_;
  std::vector<int> track_of_;
  std::vector<bool> is_taken_;
  std::vector<int> free_;
  std::vector<Pairing> candidates_;
};

}  // namespace

std::optional<Vertex> common_shift(const Scene& scene) {
  constexpr std::size_t kMostVoters = 24;
  constexpr std::size_t kMostProposers = 4;
  std::vector<const Track*> voters;
  for (const Track& track : scene.tracks) {
    if (track.misses == 0 && voters.size() < kMostVoters) {
      voters.push_back(&track);
    }
  }
  // A close fit counts for much more than a loose one.
  const auto fit = [&](Vertex shift) {
    double sum = 0;
    for (const Track* track : voters) {
      sum += std::pow(best_overlap(track->motion.box(scene.view, shift), scene.sightings), 2);
    }
    return sum;
  };
  const double as_it_is = fit({});
  if (as_it_is > 0.4 * std::ssize(voters)) {
    return std::nullopt;
  }
  // One track alone fits any box.
  double best = std::max({1.0, 0.5 * std::ssize(voters), as_it_is + 0.6});
  std::optional<Vertex> chosen;
  for (const Track* track : std::span(voters).first(std::min(voters.size(), kMostProposers))) {
    for (const Sighting& one : scene.sightings) {
      if (const double near = nearness(*track, one, scene.view, kReach); near > 0) {
        const Vertex shift = track->motion.shift_to(one.box, scene.view);
        // Parts at an even pitch fit several shifts, of which the shortest is the likeliest.
        const double length = std::sqrt(dot(shift, shift)) / track->motion.scale();
        if (const double gain = fit(shift) * (1 - length / (4 * kReach)); gain > best) {
          best = gain;
          chosen = shift;
        }
      }
    }
  }
  return chosen;
}

std::vector<int> associate(const Scene& scene) {
  std::vector<Box> expected;
  for (const Track& track : scene.tracks) {
    expected.push_back(track.motion.box(scene.view));
  }
  // A box of another class has to fit well.
  const auto beyond = [&](double least, int track, const Box& box, const Sighting& one) {
    const double overlap = box_iou(box, one.box);
    return overlap -
           (overlap > 0 && scene.tracks[track].last.class_id != one.class_id ? 0.6 : least);
  };
  const auto by_overlap = [&](double least) {
    return [&, least](int track, const Sighting& one) {
      return beyond(least, track, expected[track], one);
    };
  };
  const auto is_confirmed = [](const Track& track) { return track.id > 0; };
  const auto is_new = [](const Track& track) { return track.id == 0; };
  const float start = scene.start_score;
  const bool are_few = std::ranges::count(scene.tracks, 0, &Track::misses) <= 2;
  Matcher matcher(scene);
  matcher.match(is_confirmed, std::max(kSureScore, start), by_overlap(0.4));
  matcher.match(is_confirmed, -INFINITY, by_overlap(0.5));
  matcher.match(is_new, start, by_overlap(0.4));
  // As in OC-SORT, an object that is not where it was heading may be where it was last seen.
  matcher.match([](const Track&) { return true; }, start,
                [&](int track, const Sighting& one) {
                  return beyond(0.5, track, scene.tracks[track].last.box, one);
                });
  matcher.match([](const Track& track) { return track.misses <= 1; }, start,
                [&](int index, const Sighting& one) {
                  const Track& track = scene.tracks[index];
                  return nearness(
                      track, one, scene.view,
                      reach_of(track, scene.seconds,
                               are_few && track.misses == 0 && is_whole(one.box, scene.view) &&
                                   is_whole(track.last.box, scene.view)));
                });
  return matcher.take();
}

}  // namespace foveal::tracking
