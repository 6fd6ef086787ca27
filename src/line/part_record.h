#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "foveal/request.h"
#include "line/views.h"

namespace foveal {

/// A frame that is kept, in case it is to be saved as a part's reject.
struct KeptFrame {
  Frame frame;
  Origin origin;
  Result result;
};

/// Keeps the present frame, at most once. Empty where no rejects are saved.
using KeepFrame = std::function<std::shared_ptr<const KeptFrame>()>;

struct EndedPart {
  Part part;
  /// Its worst, if frames are kept.
  std::shared_ptr<const KeptFrame> frame;
};

/// What the frames have shown of one part. Its memory does not grow with their number.
class PartRecord {
 public:
  void add(const PartView& view, const Result& result, double time, const KeepFrame& keep);
  /// A fault where it should be, in a frame that did not find it.
  void add_unseen(const Reasons& faults, const KeepFrame& keep);
  void add_lost(std::size_t frames) { lost_ += frames; }

  [[nodiscard]] const std::string& label() const { return part_.label; }
  [[nodiscard]] bool has_faults() const { return faulty_ > 0; }

  /// Makes it NG, since it was not followed all the way.
  void cut_short(std::string_view why) { cut_short_ = why; }

  /// `has_gone`, as against being given up while it is in `view`.
  [[nodiscard]] EndedPart finish(std::int64_t id, const TrackPlan& plan, const Box& view,
                                 bool has_gone) const;

 private:
  /// Which frame is the worst: one with a fault, then a whole view, then the clearer or more
  /// central.
  using Rank = std::tuple<bool, bool, double>;

  void add_faults(const Reasons& faults, Rank rank, const KeepFrame& keep);
  void add_reading(const PartView& view);
  /// Whether a box is too far from the edge, backwards (-1) or forwards (1) along its way, to be
  /// its first or its last.
  [[nodiscard]] bool is_well_inside(const Box& box, double direction, const Box& view) const;

  Part part_;
  std::map<int, std::int64_t> votes_;
  std::size_t whole_ = 0;
  std::size_t faulty_ = 0;
  std::size_t unseen_ = 0;
  std::size_t lost_ = 0;
  std::string cut_short_;

  Box first_;
  Box last_;
  double longest_step_ = 0;

  std::optional<Rank> worst_;
  Reasons faults_;
  std::shared_ptr<const KeptFrame> frame_;

  /// Of the frame that was read best: the fewest rules unmet, then the most text that is sure.
  std::optional<std::pair<std::ptrdiff_t, double>> best_reading_;
  Reasons unread_;
};

}  // namespace foveal
