#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "line/follower.h"
#include "sinks/reject_saver.h"

namespace foveal {

/// An engine's followers, one for each sequence, and the saving of their parts' rejects.
class TrackedSources {
 public:
  using Source = std::shared_ptr<Follower>;

  /// `rejects` is null where none are saved, and must outlive this.
  TrackedSources(std::shared_ptr<const TrackPlan> plan, RejectSaver* rejects)
      : plan_(std::move(plan)), rejects_(rejects) {}

  /// For any thread. Throws `busy` for one too many.
  Source open(const std::string& sequence);
  /// For any thread. A later frame of one of these sequences starts anew.
  std::vector<std::pair<std::string, Source>> close(const std::optional<std::string>& sequence);

  /// These two are for the one thread that delivers. They wait for a reject as an NG's answer does.
  void follow(Follower& source, Answer& answer, std::optional<FrameViews> views,
              const std::optional<Frame>& frame, const RequestOptions& request,
              bool is_borrowed) const;
  [[nodiscard]] SourceEnd finish(Follower& source) const;

 private:
  [[nodiscard]] std::vector<Part> saved(std::vector<EndedPart> ended, const RequestOptions& request,
                                        Clock::time_point due) const;

  std::shared_ptr<const TrackPlan> plan_;
  RejectSaver* rejects_;
  std::mutex mutex_;
  std::map<std::string, Source> open_;
};

}  // namespace foveal
