#pragma once

// What the distances of good parts say of the threshold, and of the parts themselves.

#include <vector>

#include "bringup/teach/learning.h"

namespace foveal::teach {

/// The images that lie far beyond the others in some view, in their order.
std::vector<std::size_t> find_outliers(const Distances& distances);

class Calibration {
 public:
  Calibration(const Distances& distances, double false_reject);

  /// Sets its limit, and its views' usual distances.
  [[nodiscard]] bank::Bank applied_to(bank::Bank bank) const;
  [[nodiscard]] double score(std::size_t image) const;

 private:
  /// With only their usual distances and spreads.
  std::vector<bank::View> views_;
  /// Of each image, by the others' distances alone.
  std::vector<double> excesses_;
  float limit_;
};

}  // namespace foveal::teach
