#pragma once

#include <vector>

#include "bringup/match/levels.h"
#include "bringup/match/probe.h"

namespace foveal::match {

/// One real resize of the image, held against the tensor.
struct Trial {
  std::size_t placement = 0;
  Resize resize = Resize::opencv_linear;
  int pillow = kNewestPillow;
  Channels channels = Channels::rgb;
  Mapping mapping;

  [[nodiscard]] bool is_better_than(const Trial& other) const {
    return std::pair(mapping.agreement, mapping.unexplained) <
           std::pair(other.mapping.agreement, other.mapping.unexplained);
  }
};

/// The search for a tensor's pixels in one view of the image. The target must outlive it.
struct Search {
  /// Ranks the placements, which is cheap. `given` may be null.
  Search(View seen, const Target& sought, const PreprocessOptions* given);

  /// Resizes for the likely placements in every mode.
  void run();

  /// The lower, the likelier it is that running finds something.
  [[nodiscard]] double promise() const { return shortlist.front().unexplained; }
  [[nodiscard]] bool found() const { return trials.front().mapping.agreement == Agreement::linear; }
  /// One of `fits.recipes`, with this view's framing and how a trial makes its pixels.
  [[nodiscard]] PreprocessOptions options_for(std::size_t recipe, const Trial& trial) const;

  View view;
  const Target* target;
  Probe probe;
  Fits fits;
  std::vector<Probe::Ranked> shortlist;
  /// After running: all that give the tensor's pixels, or else those that come equally near. Within
  /// a placement, the commoner come first.
  std::vector<Trial> trials;
};

}  // namespace foveal::match
