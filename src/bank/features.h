#pragma once

#include <span>
#include <string>
#include <vector>

#include "bank/bank.h"
#include "foveal/tensor.h"

namespace foveal::bank {

/// For each layer, the first further output that has its shape, since a compiler may reorder them.
/// It ends at a layer that has none.
std::vector<std::size_t> outputs_for(std::span<const Layer> layers,
                                     std::span<const TensorView> outputs);

/// Such as "[1,128,40,40]".
std::string describe_shape(const Layer& layer);

/// Turns a backbone's outputs into patches, for one thread. It keeps its buffers.
class Features {
 public:
  /// Throws if a layer has no output, or one that is not finite.
  void load(std::span<const Layer> layers, std::span<const TensorView> outputs);

  /// A point for each cell.
  [[nodiscard]] ops::Points of_layer(std::size_t index) const {
    return {cells_[index], layers_[index].dimensions()};
  }

  /// The patches of some rows of the grid, less the view's mean. Any thread may call it.
  void centre(const View& view, int first_row, int rows, std::vector<float>& out) const;
  /// All of a view's patches, whitened.
  [[nodiscard]] std::vector<float> whitened(const View& view) const;

 private:
  std::span<const Layer> layers_;
  std::vector<std::vector<float>> cells_;
  std::vector<float> scratch_;
};

/// The `index`th of a sequence that spreads evenly over so many cells, whatever the grid's width.
std::size_t spread_cell(std::size_t index, std::size_t cells);

}  // namespace foveal::bank
