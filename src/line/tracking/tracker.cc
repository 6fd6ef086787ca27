#include "foveal/tracker.h"

#include <cmath>

#include "core/fail.h"
#include "line/tracking/track_set.h"
#include "results/tile_grid.h"

namespace foveal {

struct Tracker::State {
  explicit State(const TrackOptions& options) : tracks(options), period(1 / options.frame_rate) {}

  tracking::TrackSet tracks;
  double period;
  /// That of a frame which comes next with none of its own.
  double next_time = 0;
};

Tracker::Tracker(const TrackOptions& options) : state_(std::make_unique<State>(options)) {}
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

std::vector<std::int64_t> Tracker::update(std::span<const Box> boxes, std::span<const float> scores,
                                          std::span<const int> classes, std::optional<double> time,
                                          Size frame) {
  require(scores.empty() || scores.size() == boxes.size(), "there are {} boxes and {} scores",
          boxes.size(), scores.size());
  require(classes.empty() || classes.size() == boxes.size(), "there are {} boxes and {} classes",
          boxes.size(), classes.size());
  require(frame == Size{} || (frame.width > 0 && frame.height > 0), "a frame cannot be {}x{}",
          frame.width, frame.height);
  std::vector<tracking::Sighting> sightings;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const auto [x1, y1, x2, y2] = boxes[i];
    require(std::isfinite(x1 + y1 + x2 + y2) && x1 <= x2 && y1 <= y2,
            "({}, {}, {}, {}) is no box of x1, y1, x2, y2", x1, y1, x2, y2);
    sightings.push_back(
        {boxes[i], scores.empty() ? 1 : scores[i], classes.empty() ? 0 : classes[i]});
    require(!std::isnan(sightings.back().score), "a score cannot be NaN");
  }
  const double now = time.value_or(state_->next_time);
  const tracking::TrackSet::Update done =
      state_->tracks.update(sightings, now, box_of({0, 0, frame.width, frame.height}));
  state_->next_time = now + state_->period;
  std::vector<std::int64_t> ids;
  ids.reserve(boxes.size());
  for (const int index : done.tracks) {
    ids.push_back(index < 0 ? 0 : state_->tracks.tracks()[index].id);
  }
  return ids;
}

}  // namespace foveal
