#pragma once

#include <span>
#include <vector>

namespace foveal::teach {

/// A few patches that stand for any number, in memory that does not grow.
///
/// It picks patches that are far from each other, so that a rare one keeps its place. Each then
/// becomes the mean of those that are nearest to it, which has less of the surface's noise.
class Coreset {
 public:
  Coreset(int dimensions, int size) : dimensions_(dimensions), size_(size) {}

  void add(std::span<const float> patches);
  void add(const Coreset& other);

  /// Leaves no more than its size.
  void reduce();
  [[nodiscard]] const std::vector<float>& patches() const { return patches_; }

 private:
  int dimensions_;
  int size_;
  std::vector<float> patches_;
  /// How many each stands for.
  std::vector<double> weights_;
};

}  // namespace foveal::teach
