#include "bringup/teach/coreset.h"

#include "ops/neighbours/index.h"

namespace foveal::teach {

void Coreset::add(std::span<const float> patches) {
  // Reducing goes over the earlier picks again, so it waits for several times as many.
  constexpr int kSlack = 4;
  patches_.insert(patches_.end(), patches.begin(), patches.end());
  weights_.resize(patches_.size() / dimensions_, 1);
  if (std::ssize(weights_) >= std::int64_t{kSlack} * size_) {
    reduce();
  }
}

void Coreset::add(const Coreset& other) {
  patches_.insert(patches_.end(), other.patches_.begin(), other.patches_.end());
  weights_.insert(weights_.end(), other.weights_.begin(), other.weights_.end());
}

void Coreset::reduce() {
  if (std::ssize(weights_) <= size_) {
    return;
  }
  const ops::Points points{patches_, dimensions_};
  const std::vector owners = ops::NeighbourIndex(points).cover(points, size_);
  std::vector<double> weights(size_);
  for (std::size_t i = 0; i < owners.size(); ++i) {
    weights[owners[i]] += weights_[i];
  }
  std::vector<float> means(weights.size() * dimensions_);
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const auto share = static_cast<float>(weights_[i] / weights[owners[i]]);
    float* mean = &means[std::size_t{1} * owners[i] * dimensions_];
    for (const float value : points[i]) {
      *mean++ += share * value;
    }
  }
  patches_ = std::move(means);
  weights_ = std::move(weights);
}

}  // namespace foveal::teach
