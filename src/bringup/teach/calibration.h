#pragma once

// What the distances of good parts say of the threshold, and of the parts themselves.

#include <optional>
#include <vector>

#include "bringup/teach/learning.h"

namespace foveal::teach {

class Calibration {
 public:
  Calibration(const Learner& learner, double false_reject);

  /// It stands apart from the others, and has no say in the limit.
  [[nodiscard]] bool is_unlike(std::size_t image) const {
    return excesses_[image] > highest_alike_;
  }
  /// It is unlike them in one place, as a defect is, or very unlike them. One that differs a little
  /// all over was likelier taken in another light.
  [[nodiscard]] bool looks_bad(std::size_t image) const {
    return is_unlike(image) && (!differs_all_over_[image] || excesses_[image] > 2 * farthest_);
  }

  /// Sets its limit and its views' usual distances, for a new part or as they scored one of these.
  [[nodiscard]] bank::Bank applied_to(bank::Bank bank, std::optional<std::size_t> image = {}) const;
  [[nodiscard]] double score(std::size_t image) const;

 private:
  /// One view's distances, with those far from their median drawn in, so that a few odd images do
  /// not make every defect look small.
  class Sample {
   public:
    Sample(std::vector<double> distances, bool is_guard);
    /// Sets its usual distance and its spread.
    void describe(bank::View& view, std::optional<std::size_t> without) const;

   private:
    std::vector<double> values_;
    bool is_guard_;
    double sum_ = 0;
    double squares_ = 0;
  };

  std::vector<Sample> samples_;
  /// Of each image, by the others' distances alone.
  std::vector<double> excesses_;
  std::vector<bool> differs_all_over_;
  double farthest_;
  double highest_alike_ = 0;
  float limit_ = 1;
};

}  // namespace foveal::teach
