#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "foveal/image.h"

#pragma GCC visibility push(default)
namespace foveal {

/// The keys of the recipe's [track] table that steer the tracker.
struct TrackOptions {
  /// For frames that come with no time.
  double frame_rate = 25;
  /// A weaker box can only carry on a track.
  float start_score = 0.25F;
  /// How many frames must see an object before it gets an id.
  int min_frames = 2;
  /// The seconds for which a track may go unseen.
  double max_age = 1;
};

/// Gives each object one id through the frames of one source. For one thread at a time.
class Tracker {
 public:
  explicit Tracker(const TrackOptions& options = {});
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  /// An id for each box, from 1, or 0 where there is no confirmed track. `scores` and `classes` may
  /// be empty. `time` is in seconds. With the `frame`'s size, boxes that its edge cuts are followed
  /// better, and a track ends when it leaves.
  std::vector<std::int64_t> update(std::span<const Box> boxes, std::span<const float> scores = {},
                                   std::span<const int> classes = {},
                                   std::optional<double> time = {}, Size frame = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
