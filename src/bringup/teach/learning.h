#pragma once

// From images to a bank, and to each image's distances from a bank that has not seen it.

#include <functional>
#include <memory>
#include <optional>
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
  /// `blank` has the layers. The other arguments must outlive this. It calls `step` `steps_for`
  /// times.
  Learner(FeatureReader& reader, bank::Bank blank, std::span<const std::string> paths, int patches,
          const std::function<void()>& step);

  static std::size_t steps_for(std::size_t images);

  [[nodiscard]] std::span<const bank::View> views() const { return bank_.views; }
  [[nodiscard]] const Distances& distances() const { return distances_; }

  /// Neither has its limit, or its views' usual distances.
  [[nodiscard]] bank::Bank bank() const { return merged(std::nullopt); }
  [[nodiscard]] bank::Bank bank_without(std::size_t image) const { return merged(image % folds_); }

 private:
  [[nodiscard]] std::vector<std::string> paths_of(std::size_t fold) const;
  void find_whitening();
  void collect();
  void measure(std::size_t fold);
  [[nodiscard]] bank::Bank merged(std::optional<std::size_t> without) const;

  FeatureReader& reader_;
  std::span<const std::string> paths_;
  int patches_;
  const std::function<void()>& step_;
  /// With no patches.
  bank::Bank bank_;
  std::size_t folds_;
  /// One for each view.
  std::vector<std::unique_ptr<JointCoreset>> coresets_;
  Distances distances_;
};

}  // namespace foveal::teach
