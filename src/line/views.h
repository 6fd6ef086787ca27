#pragma once

// A frame's result, shared out among the parts that it shows.

#include <string>
#include <vector>

#include "line/track_keys.h"

namespace foveal {

using Reasons = std::vector<std::string>;

/// One part in one frame.
struct PartView {
  /// Among the result's detections.
  std::size_t row = 0;
  /// The frame's edge does not cut it.
  bool is_whole = false;
  /// The rows of what lies on it alone, and of what may as well lie on a neighbour.
  std::vector<std::size_t> own;
  std::vector<std::size_t> shared;
  std::vector<Code> codes;
  std::string text;
  float text_score = 0;

  /// A Judge sets these three. What is `unread` may yet be read in another frame.
  Reasons faults;
  Reasons unread;
  /// The higher, the clearer the fault shows.
  double severity = 0;
};

/// A detection that lies on no part of its frame.
struct Stray {
  std::size_t row = 0;
  Reasons faults;
};

struct FrameViews {
  std::vector<PartView> parts;
  std::vector<Stray> strays;
  bool is_blank = false;
  /// The frame is NG for a reason that is no part's.
  bool has_own_fault = false;
};

FrameViews view_parts(const Result& result, const TrackPlan& plan);

/// A result with only these rows. Later models have seen only a piece of those that the view cuts,
/// so of those only their errors are kept, unless all of the part is in view.
Result rows_of(const Result& result, std::span<const std::size_t> rows, const TrackPlan& plan,
               bool lie_on_whole_part = false);

}  // namespace foveal
