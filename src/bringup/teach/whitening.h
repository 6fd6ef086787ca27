#pragma once

#include <span>
#include <vector>

#include "bank/bank.h"

namespace foveal::teach {

/// The mean and the covariance of patches.
class Moments {
 public:
  explicit Moments(int dimensions);

  void add(std::span<const float> patch);

  /// Sets a view's mean, and a whitening that makes good parts vary about as much in each
  /// direction. What the light changes then counts little, and what never changes counts much.
  /// `shrinkage` times the mean variance is added to each direction's, which tempers that.
  void whiten(bank::View& view, double shrinkage) const;

 private:
  std::size_t side_;
  double count_ = 0;
  std::vector<double> sums_;
  /// The lower triangle.
  std::vector<double> products_;
};

}  // namespace foveal::teach
