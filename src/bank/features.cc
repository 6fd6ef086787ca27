#include "bank/features.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "core/tensors.h"

namespace foveal::bank {
namespace {

/// No backbone that works comes near it, and no sum of squares overflows below it.
constexpr float kLargestFeature = 1e9F;

/// Where a layer's features lie in a dense output, in elements.
struct Arrangement {
  std::ptrdiff_t first;
  std::ptrdiff_t cell_step;
  std::ptrdiff_t channel_step;
};

/// For [1,C,H,W], [1,H,W,C], or tokens as [1,N,C] of which the last are the cells.
std::optional<Arrangement> arrangement_of(const Layer& layer, const Shape& shape) {
  constexpr int kMostOtherTokens = 8;
  const auto [width, height] = layer.grid;
  if (shape == Shape{1, layer.channels, height, width}) {
    return Arrangement{0, 1, layer.cells()};
  }
  if (shape == Shape{1, height, width, layer.channels}) {
    return Arrangement{0, layer.channels, 1};
  }
  const std::int64_t others = shape.size() == 3 ? shape[1] - layer.cells() : -1;
  if (others >= 0 && others <= kMostOtherTokens && shape[0] == 1 && shape[2] == layer.channels) {
    return Arrangement{others * layer.channels, layer.channels, 1};
  }
  return std::nullopt;
}

void gather_cells(const float* values, Arrangement order, const Layer& layer, float* out) {
  // So many cells share a line of the cache.
  constexpr int kBlock = 16;
  const std::ptrdiff_t dimensions = layer.dimensions();
  for (int first = 0; first < layer.cells(); first += kBlock) {
    const int end = std::min(first + kBlock, layer.cells());
    for (int channel = 0; channel < layer.channels; ++channel) {
      const float* plane = values + order.first + channel * order.channel_step;
      for (int cell = first; cell < end; ++cell) {
        out[cell * dimensions + channel] = plane[cell * order.cell_step];
      }
    }
  }
}

}  // namespace

std::vector<std::size_t> outputs_for(std::span<const Layer> layers,
                                     std::span<const TensorView> outputs) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < outputs.size() && chosen.size() < layers.size();) {
    if (std::ranges::count(chosen, i) == 0 &&
        arrangement_of(layers[chosen.size()], outputs[i].shape)) {
      chosen.push_back(std::exchange(i, 0));
    } else {
      ++i;
    }
  }
  return chosen;
}

std::string describe_shape(const Layer& layer) {
  return describe(Shape{1, layer.channels, layer.grid.height, layer.grid.width});
}

void Features::load(std::span<const Layer> layers, std::span<const TensorView> outputs) {
  layers_ = layers;
  cells_.resize(layers.size());
  const std::vector chosen = outputs_for(layers, outputs);
  if (chosen.size() < layers.size()) {
    fail(ErrorCode::bad_image, "for this image, the backbone has no output of the bank's {}",
         describe_shape(layers[chosen.size()]));
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const TensorView& output = outputs[chosen[i]];
    const std::span values = as_floats(output, scratch_);
    if (std::ranges::count_if(values, [](float one) { return std::abs(one) < kLargestFeature; }) <
        std::ssize(values)) {
      fail(ErrorCode::runtime_failed,
           "the backbone's features hold NaN or overflow; check the normalisation, and an f16 "
           "model's range");
    }
    cells_[i].resize(std::size_t{1} * layer.cells() * layer.dimensions());
    gather_cells(values.data(), arrangement_of(layer, output.shape).value_or(Arrangement()), layer,
                 cells_[i].data());
  }
}

void Features::centre(const View& view, int first_row, int rows, std::vector<float>& out) const {
  const ops::Points cells = of_layer(view.layer);
  const auto [width, height] = layers_[view.layer].grid;
  const std::size_t dimensions = cells.dimensions;
  const int reach = view.is_whole() ? std::max(width, height) : view.reach;
  const int patches = view.grid_in(layers_).width;
  // The row after the last holds the sums of the columns.
  const std::size_t line = width * dimensions;
  out.resize((rows + 1) * line);
  float* const columns = &out[rows * line];
  for (int y = first_row; y < first_row + rows; ++y) {
    const int top = std::max(y - reach, 0);
    const int bottom = std::min(y + reach + 1, height);
    std::copy_n(&cells.values[top * line], line, columns);
    for (int row = top + 1; row < bottom; ++row) {
      std::transform(columns, columns + line, &cells.values[row * line], columns, std::plus());
    }
    for (int x = 0; x < patches; ++x) {
      const int left = std::max(x - reach, 0);
      const int right = std::min(x + reach + 1, width);
      const std::span patch(&out[(y - first_row) * line + x * dimensions], dimensions);
      std::copy_n(columns + left * dimensions, dimensions, patch.begin());
      for (int column = left + 1; column < right; ++column) {
        std::ranges::transform(patch, std::span(columns + column * dimensions, dimensions),
                               patch.begin(), std::plus());
      }
      ops::centre_direction(patch, view.mean);
    }
  }
  out.resize(dimensions * rows * patches);
}

std::vector<float> Features::whitened(const View& view) const {
  std::vector<float> centred;
  centre(view, 0, view.grid_in(layers_).height, centred);
  std::vector<float> patches(centred.size());
  ops::project({centred, view.dimensions()}, view.whitening, patches);
  return patches;
}

std::size_t spread_cell(std::size_t index, std::size_t cells) {
  return static_cast<std::size_t>(std::fmod(static_cast<double>(index) * std::numbers::phi, 1) *
                                  static_cast<double>(cells));
}

}  // namespace foveal::bank
