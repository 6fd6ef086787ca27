#pragma once

#include <optional>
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
  /// Leaves no more than its size.
  void reduce();

 private:
  friend class JointCoreset;

  /// The number of each patch's nearest pick.
  [[nodiscard]] std::vector<int> clusters() const;
  /// The means of the clusters that have any weight.
  [[nodiscard]] Coreset averaged(std::span<const int> clusters,
                                 std::span<const double> weights) const;

  int dimensions_;
  int size_;
  std::vector<float> patches_;
  /// How many each stands for.
  std::vector<double> weights_;
};

/// The coreset of several, from which any one of them can be taken out again.
///
/// The clusters then stay as they are. Picking anew would give a bank that is better or worse by
/// chance for all parts at once, whose scores would say less of the whole bank's.
class JointCoreset {
 public:
  /// The parts are reduced, and of one size.
  explicit JointCoreset(std::span<const Coreset> parts);

  [[nodiscard]] std::vector<float> patches(std::optional<std::size_t> without) const;

 private:
  Coreset all_;
  /// Where each part begins, and the last ends.
  std::vector<std::ptrdiff_t> starts_{0};
  std::vector<int> clusters_;
};

}  // namespace foveal::teach
