#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tasks/outputs.h"

namespace foveal {

/// The places of a feature map's axes in its shape, which has three or more.
struct MapAxes {
  MapAxes(const Shape& shape, Layout layout)
      : channel(shape.size() - (layout == Layout::nchw ? 3 : 1)),
        row(shape.size() - (layout == Layout::nchw ? 2 : 3)),
        column(row + 1) {}

  std::size_t channel;
  std::size_t row;
  std::size_t column;
};

/// Whether a map of this shape has the cells of that stride over the input.
bool has_grid(const Shape& shape, Layout layout, Size input, int stride);

/// That of the pyramid's level which has this grid, or 0.
int stride_of(const Shape& shape, Layout layout, Size input);

/// The cells of one output at one stride. Bytes are read where they lie, and any other type as
/// floats.
class FeatureMap {
 public:
  /// It leaves out the channels before `first_channel`.
  FeatureMap(const DecodeContext& context, std::size_t index, int stride, Layout layout,
             std::int64_t first_channel = 0)
      : index_(index),
        stride_(stride),
        layout_(layout),
        first_channel_(first_channel),
        floats_(context, index) {}

  /// Takes this frame's values. Throws unless they have the stride's grid over the input.
  void load(std::span<const TensorView> outputs, Size input);

  [[nodiscard]] const std::string& name() const { return floats_.name(); }
  [[nodiscard]] int stride() const { return stride_; }

  /// The real values of all channels of one cell.
  void read_cell(std::int64_t row, std::int64_t column, std::vector<float>& values) const;
  /// The real values of one channel, row by row.
  void read_channel(std::int64_t channel, std::vector<float>& values) const;
  /// Each cell's highest real value. The channels are compared as they are stored, in the order of
  /// memory, so that only one of a cell's values is dequantised.
  void find_highest(std::vector<float>& highest) const;

  std::int64_t channels = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

 private:
  /// In elements.
  struct Steps {
    std::int64_t channel;
    std::int64_t row;
    std::int64_t column;
  };

  /// Calls `use` with a pointer to the elements, as they are stored.
  template <class Use>
  void visit(const Use& use) const;
  template <class Element>
  void find_highest(const Element* row, std::span<float> highest) const;

  [[nodiscard]] float real(float stored) const {
    return (stored - static_cast<float>(quantization_.zero_point)) * quantization_.scale;
  }

  std::size_t index_;
  int stride_;
  Layout layout_;
  std::int64_t first_channel_;
  FloatOutput floats_;
  DType dtype_ = DType::f32;
  const void* data_ = nullptr;
  Steps steps_{};
  Quantization quantization_;
};

}  // namespace foveal
