#pragma once

// What `foveal teach` has learnt of good parts. docs/guides/teaching.md explains the method.

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "foveal/image.h"
#include "ops/neighbours/points.h"

namespace foveal::bank {

/// The most patches of one view.
inline constexpr int kMostPatches = 65536;

/// One output of the backbone: a feature for each cell of a grid over its input.
struct Layer {
  int channels = 0;
  Size grid;
  /// How far from the middle of its cell a feature is centred, in cells.
  float shift_x = 0;
  float shift_y = 0;
  /// The features of some cells of the witness.
  std::vector<float> witness;

  [[nodiscard]] int cells() const { return grid.width * grid.height; }
  [[nodiscard]] int dimensions() const { return ops::padded_dimensions(channels); }
};

/// One way to look at a layer, with the patches that good parts have shown in it.
struct View {
  /// The reach of a view that has one patch, of all the cells.
  static constexpr int kWhole = -1;

  int layer = 0;
  /// A patch is the sum of the cells up to this far from its own, scaled to a length of 1.
  int reach = 0;
  /// A frame's distance is the mean of so many of its patches' longest.
  int worst = 1;
  /// Take a patch to where distances are measured: (patch - mean) * whitening.
  std::vector<float> mean;
  std::vector<float> whitening;
  /// Whitened.
  std::vector<float> patches;
  /// The middle and the spread of the distances of good parts that it has not seen.
  float usual = 0;
  float spread = 1;

  [[nodiscard]] bool is_whole() const { return reach == kWhole; }
  [[nodiscard]] Size grid_in(std::span<const Layer> layers) const {
    return is_whole() ? Size{1, 1} : layers[layer].grid;
  }
  [[nodiscard]] int dimensions() const { return static_cast<int>(mean.size()); }
  [[nodiscard]] ops::Points points() const { return {patches, dimensions()}; }
  /// How far beyond the usual a distance is, in spreads.
  [[nodiscard]] float excess(float distance) const { return (distance - usual) / spread; }
};

/// A small picture of one good part, by whose features the bank knows its backbone in any format.
struct Witness {
  /// The sizes of the frame that it is from, and of the region or the tile that it shows.
  Size frame;
  Size area;
  std::vector<std::uint8_t> png;
};

struct Bank {
  /// The finest first.
  std::vector<Layer> layers;
  std::vector<View> views;
  /// The excess that scores 0.5.
  float limit = 1;
  Witness witness;
};

/// Throws `bad_model` for a file that is damaged, or of a later format.
Bank read_bank(const std::filesystem::path& path);
/// An earlier file stays as it was until the new one is whole.
void write_bank(const std::filesystem::path& path, const Bank& bank);

}  // namespace foveal::bank
