#pragma once

// How far a frame lies from a bank.

#include <span>
#include <vector>

#include "bank/features.h"
#include "ops/neighbours/index.h"

namespace foveal::bank {

/// A bank that is ready to be searched, by any thread.
struct IndexedBank : Bank {
  explicit IndexedBank(Bank bank);

  /// One for each view.
  std::vector<ops::NeighbourIndex> indices;
};

/// From 0 to 1 for an excess: 0.25 for the usual good part, and 0.5 at the bank's limit.
float score_of(float excess, float limit);

/// For one thread, and any bank. It keeps its buffers.
class Scorer {
 public:
  explicit Scorer(int threads = 1) : bands_(threads) {}

  /// The other functions tell of this frame and this bank, which must outlast them.
  void measure(const IndexedBank& bank, const Features& features);

  /// From each cell's patch to the bank's nearest. The search may miss the very nearest, so a
  /// distance can be a little too long, and never too short.
  [[nodiscard]] std::span<const float> distances(std::size_t view) const { return cells_[view]; }
  /// The frame's own.
  [[nodiscard]] float distance(std::size_t view) const { return frame_[view]; }

  [[nodiscard]] float score() const;
  /// Fills `scores` with a map over the whole input, and returns its size. None is above `score`.
  Size map(std::vector<float>& scores) const;

 private:
  /// One thread's share of the grid.
  struct Band {
    std::vector<float> centred;
    std::vector<float> whitened;
    std::vector<int> nearest;
  };

  void measure_band(int index, const Features& features);

  const IndexedBank* bank_ = nullptr;
  std::vector<Band> bands_;
  std::vector<std::vector<float>> cells_;
  std::vector<float> frame_;
  std::vector<float> worst_;
};

}  // namespace foveal::bank
