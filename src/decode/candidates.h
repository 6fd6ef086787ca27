#pragma once

#include <array>
#include <vector>

#include "decode/decoder.h"

namespace foveal {

Box to_corners(const std::array<float, 4>& values, BoxOrder order);

/// The boxes of one frame that passed the threshold, and the steps that all detectors end with.
class Candidates {
 public:
  explicit Candidates(const DecodeContext& context) : context_(context) {}

  /// A score must be above this.
  [[nodiscard]] float threshold() const { return context_.options.threshold(); }

  void clear();
  /// `box` is in the tensor's pixels, or in fractions of its size.
  void add(const Box& box, float score, int class_id);

  /// Suppresses overlaps, unless the model has, and maps the rest to the frame.
  void finish(const Geometry& geometry, bool suppress, Result& result);

 private:
  [[nodiscard]] bool are_fractions() const;

  DecodeContext context_;
  std::vector<Box> boxes_;
  std::vector<float> scores_;
  std::vector<int> classes_;
};

}  // namespace foveal
