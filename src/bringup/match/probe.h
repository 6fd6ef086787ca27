#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bringup/match/fits.h"
#include "bringup/match/target.h"

namespace foveal::match {

/// Judges where a picture lies in a tensor from a few samples of one channel, without resizing it.
/// An `unexplained` is the share of the samples' variance that a line through the picture leaves.
class Probe {
 public:
  Probe(const View& view, const Target& target);

  [[nodiscard]] Size picture() const { return picture_; }

  struct Ranked {
    std::size_t placement;
    double unexplained;
  };
  /// The placements that are worth a real resize, best first.
  [[nodiscard]] std::vector<Ranked> shortlist(const Fits& fits) const;

  struct Located {
    Rect region;
    double unexplained;
  };
  /// The part of the picture that looks most like the whole tensor, wherever it is.
  [[nodiscard]] Located locate() const;
  /// How a part of the picture compares with the whole tensor when both are blurred.
  [[nodiscard]] Located compare_blurred(Rect region) const;

 private:
  struct Sample {
    int x;
    int y;
    float value;
  };

  [[nodiscard]] double unexplained(const Placement& placement,
                                   std::span<const Sample> samples) const;
  [[nodiscard]] Located refine(Located start) const;
  [[nodiscard]] std::vector<Sample> choose_samples(std::span<const float> plane, int across) const;
  [[nodiscard]] double pixel(int x, int y) const;
  [[nodiscard]] double interpolate(double x, double y) const;
  [[nodiscard]] double box_mean(double left, double top, double width, double height) const;

  Size picture_;
  Size tensor_;
  std::vector<std::uint8_t> pixels_;
  /// Of the pixels above and to the left. They may wrap around, which a difference undoes.
  std::vector<std::uint32_t> sums_;
  std::vector<Sample> few_;
  std::vector<Sample> many_;
  /// The tensor's mean in each cell of a coarse grid.
  std::vector<double> cells_;
};

}  // namespace foveal::match
