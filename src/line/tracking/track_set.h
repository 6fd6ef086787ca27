#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "foveal/tracker.h"
#include "line/tracking/association.h"

namespace foveal::tracking {

/// The tracks of one source, from their first boxes to their ends.
class TrackSet {
 public:
  /// What one frame has done.
  struct Update {
    /// For each sighting, an index into `tracks()`, or -1.
    std::vector<int> tracks;
    /// The keys of those that have moved out of the view, and of those that were lost within it.
    std::vector<std::int64_t> left;
    std::vector<std::int64_t> vanished;
    /// The frame does not follow the one before it, so all earlier tracks were given up.
    bool has_restarted = false;
  };

  /// Throws `bad_argument` for options that make no sense.
  explicit TrackSet(const TrackOptions& options);

  /// `view` is empty where it is not known.
  Update update(std::span<const Sighting> sightings, double time, const Box& view);

  [[nodiscard]] std::span<const Track> tracks() const { return tracks_; }

 private:
  [[nodiscard]] bool follows(double time, const Box& view) const;

  void carry_on(Track& track, const Sighting& one);
  void remove_ended(Update& done);
  void start_new(std::span<const Sighting> sightings, Update& done);
  void confirm(Track& track);
  void learn_flow();

  TrackOptions options_;
  std::vector<Track> tracks_;
  std::int64_t last_key_ = 0;
  std::int64_t last_id_ = 0;
  std::optional<double> time_;
  /// The usual time between frames, once there were two.
  std::optional<double> interval_;
  Box view_;
  /// What the latest tracks had in common, which a new one starts with: as on a belt, one velocity
  /// and one size. Each is zero where they differed.
  Vertex flow_;
  Vertex usual_size_;
};

}  // namespace foveal::tracking
