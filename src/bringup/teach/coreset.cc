#include "bringup/teach/coreset.h"

#include <algorithm>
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

void Coreset::reduce() {
  if (std::ssize(weights_) > size_) {
    *this = averaged(clusters(), weights_);
  }
}

std::vector<int> Coreset::clusters() const {
  const ops::Points points{patches_, dimensions_};
  return ops::NeighbourIndex(points).cover(points, size_);
}

Coreset Coreset::averaged(std::span<const int> clusters, std::span<const double> weights) const {
  std::vector<double> totals(size_);
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    totals[clusters[i]] += weights[i];
  }
  Coreset means(dimensions_, size_);
  std::vector<std::size_t> places(size_);
  for (std::size_t cluster = 0; cluster < totals.size(); ++cluster) {
    if (totals[cluster] > 0) {
      places[cluster] = means.weights_.size() * dimensions_;
      means.weights_.push_back(totals[cluster]);
    }
  }
  means.patches_.resize(means.weights_.size() * dimensions_);
  const ops::Points points{patches_, dimensions_};
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    if (weights[i] > 0) {
      const auto share = static_cast<float>(weights[i] / totals[clusters[i]]);
      float* mean = &means.patches_[places[clusters[i]]];
      for (const float value : points[i]) {
        *mean++ += share * value;
      }
    }
  }
  return means;
}

JointCoreset::JointCoreset(std::span<const Coreset> parts)
    : all_(parts.front().dimensions_, parts.front().size_) {
  for (const Coreset& part : parts) {
    all_.patches_.insert(all_.patches_.end(), part.patches_.begin(), part.patches_.end());
    all_.weights_.insert(all_.weights_.end(), part.weights_.begin(), part.weights_.end());
    starts_.push_back(std::ssize(all_.weights_));
  }
  clusters_ = all_.clusters();
}

std::vector<float> JointCoreset::patches(std::optional<std::size_t> without) const {
  std::vector weights = all_.weights_;
  if (without) {
    std::fill(weights.begin() + starts_[*without], weights.begin() + starts_[*without + 1], 0);
  }
  return all_.averaged(clusters_, weights).patches_;
}

}  // namespace foveal::teach
