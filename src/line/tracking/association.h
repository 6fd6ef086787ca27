#pragma once

// Which box carries on which track.

#include <optional>
#include <span>
#include <vector>

#include "line/tracking/track.h"

namespace foveal::tracking {

/// A frame, as the tracks are matched with it. Their motions have been advanced to its time.
struct Scene {
  std::span<const Track> tracks;
  std::span<const Sighting> sightings;
  Box view;
  float start_score;
  /// Since the frame before.
  double seconds;
};

/// Where the tracks fit the boxes badly: a shift of them all that fits clearly better, as when a
/// belt starts or stops, or before its speed is known.
std::optional<Vertex> common_shift(const Scene& scene);

/// For each sighting, the index of its track, or -1. As in ByteTrack, the sure boxes choose first,
/// and the weak ones go to the tracks that are left.
std::vector<int> associate(const Scene& scene);

}  // namespace foveal::tracking
