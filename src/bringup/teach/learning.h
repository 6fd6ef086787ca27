#pragma once

// From images to a bank, and to each image's distances from a bank that has not seen it.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bringup/teach/coreset.h"
#include "bringup/teach/feature_reader.h"

namespace foveal::teach {

/// For each image, its distance in each view.
using Distances = std::vector<std::vector<float>>;

/// The images are dealt out to folds in turn, so that each fold has all that the folder shows.
class Learner {
 public:
  /// `blank` has the layers. The arguments must outlive this. It calls `step` `steps_for` times.
  Learner(FeatureReader& reader, const bank::Bank& blank, std::span<const std::string> paths,
          int patches, const std::function<void()>& step);

  static std::size_t steps_for(std::size_t images);

  [[nodiscard]] std::span<const bank::View> views() const { return bank_.views; }
  [[nodiscard]] const Distances& distances() const { return distances_; }

  /// Neither has its limit, or its views' usual distances.
  [[nodiscard]] bank::Bank bank() const { return merged(folds_.size()); }
  [[nodiscard]] bank::Bank bank_without(std::size_t image) const {
    return merged(image % folds_.size());
  }

 private:
  [[nodiscard]] std::vector<std::string> paths_of(std::size_t fold) const;
  void find_whitening();
  void collect(std::size_t fold);
  void measure(std::size_t fold);
  [[nodiscard]] bank::Bank merged(std::size_t left_out) const;

  FeatureReader& reader_;
  std::span<const std::string> paths_;
  int patches_;
  const std::function<void()>& step_;
  /// With no patches.
  bank::Bank bank_;
  /// A coreset for each fold and view.
  std::vector<std::vector<Coreset>> folds_;
  Distances distances_;
};

}  // namespace foveal::teach
