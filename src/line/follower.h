#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "line/counting.h"
#include "line/part_record.h"
#include "line/tracking/track_set.h"

namespace foveal {

/// The most that one Engine or Pipeline follows at once.
inline constexpr std::size_t kMostSources = 256;

/// Takes the results of one source, in their order, to its tracks, its counts and its parts.
class Follower {
 public:
  explicit Follower(std::shared_ptr<const TrackPlan> plan);

  /// Gives the result its tracks and its counts, and returns the parts that have left. `views` are
  /// the Judge's, if there is one. Throws `bad_recipe` for a counter outside the frame, and
  /// `bad_argument` for a time that is not finite or stands still.
  std::vector<EndedPart> follow(const Origin& origin, Result& result,
                                std::optional<FrameViews> views, const KeepFrame& keep = {});
  /// For a frame that has no result, or an outage.
  void lose(const Origin& origin);
  /// Gives up the parts that are in view.
  std::vector<EndedPart> finish();

  /// With no parts.
  [[nodiscard]] SourceEnd ending() const { return {source_, {}, counts_}; }

 private:
  struct Followed {
    std::int64_t id = 0;
    double first_time = 0;
    PartRecord record;
    /// One for each count.
    std::vector<Passage> passages;
  };

  /// A fault that no confirmed track has taken.
  struct LooseFault {
    Box box;
    double time;
    Reasons reasons;
  };

  void require_fit(const Origin& origin, Size frame) const;
  /// Notes the frames that are missing before this one, and returns its time.
  double place(const Origin& origin);
  void add_lost(std::size_t frames);
  Followed& followed_for(const tracking::Track& track);
  /// Gives the faults of a box that carries on no track to the parts that should be there.
  void blame_near(const LooseFault& fault, const KeepFrame& keep);
  /// Gives a new track, once it has a speed, the faults that lay where it was before it was found.
  void blame_for_past(const tracking::Track& track, Followed& one, const KeepFrame& keep);
  void remember(LooseFault fault);
  void add_crossings(Followed& one);
  void end(std::int64_t key, bool has_left, std::vector<EndedPart>& ended);
  void give_up_all(std::string_view why, std::vector<EndedPart>& ended);

  std::shared_ptr<const TrackPlan> plan_;
  tracking::TrackSet tracks_;
  /// By their tracks' keys.
  std::map<std::int64_t, Followed> followed_;
  std::vector<Count> counts_;
  std::string source_;
  Size size_;
  Box view_;
  std::deque<LooseFault> loose_;
  std::optional<std::size_t> next_frame_;
  double next_time_ = 0;
  /// The latest frame's time, and how many frames in a row have had it.
  double time_ = 0;
  int repeats_ = 0;
  /// Since the last frame that was judged. A part that is new may have been in view during them.
  std::size_t just_lost_ = 0;
};

}  // namespace foveal
