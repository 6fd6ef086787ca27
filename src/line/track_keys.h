#pragma once

// The keys of [track] and [[count]], and what they come to for one model.

#include <optional>
#include <string>
#include <vector>

#include "foveal/tracker.h"
#include "ops/regions/polygon.h"
#include "pipeline/loaded_model.h"

namespace foveal {

struct TrackSettings : TrackOptions {
  bool enabled = false;
  /// Labels. Empty for all.
  std::vector<std::string> classes;
  double max_ng_share = 0;
  int max_lost_frames = 0;
  bool allow_cut = false;
  bool allow_inside = false;
  bool allow_unfinished = false;
};

/// One [[count]] table.
struct CountOptions {
  std::string name;
  /// One of these is empty.
  ops::Polygon line;
  ops::Polygon zone;
  /// Labels. Empty for all that are tracked.
  std::vector<std::string> on;

  [[nodiscard]] const ops::Polygon& outline() const { return line.empty() ? zone : line; }
};

const Table<TrackSettings>& track_table();
const Table<CountOptions>& count_table();

struct TrackPlan {
  [[nodiscard]] bool follows(const std::string& label) const;
  /// The part of a result's frame that its model has seen.
  [[nodiscard]] Box view_in(const Result& result) const;
  /// Throws `bad_recipe` for a line or a zone that reaches outside a frame of this size.
  void require_within(Size frame) const;

  Stated<TrackSettings> settings;
  std::vector<Stated<CountOptions>> counts;
  /// Of the classes that are tracked. Empty for a model that has none.
  std::vector<std::string> labels;
  Rect region;
  bool has_verdicts = false;
};

/// Nothing for a recipe that does not track. Throws for keys that do not suit the model.
std::optional<TrackPlan> plan_tracks(const Entries& entries, const Resolved& resolved,
                                     bool has_verdicts);

}  // namespace foveal
