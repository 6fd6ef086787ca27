#include "tasks/detection/feature_map.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/memory.h"

namespace foveal {

bool has_grid(const Shape& shape, Layout layout, Size input, int stride) {
  if (shape.size() != 3 && (shape.size() != 4 || shape[0] != 1)) {
    return false;
  }
  const MapAxes axes(shape, layout);
  return shape[axes.row] == divide_up(input.height, stride) &&
         shape[axes.column] == divide_up(input.width, stride);
}

int stride_of(const Shape& shape, Layout layout, Size input) {
  constexpr int kCoarsest = 128;
  for (int stride = 2; stride <= kCoarsest; stride *= 2) {
    if (has_grid(shape, layout, input, stride)) {
      return stride;
    }
  }
  return 0;
}

void FeatureMap::load(std::span<const TensorView> outputs, Size input) {
  const TensorView& tensor = outputs[index_];
  if (!has_grid(tensor.shape, layout_, input, stride_)) {
    refuse_shape(name(), tensor.shape,
                 fmt::format("it was to be the map of stride {} over {}x{}", stride_, input.width,
                             input.height));
  }
  const MapAxes axes(tensor.shape, layout_);
  channels = tensor.shape[axes.channel];
  rows = tensor.shape[axes.row];
  columns = tensor.shape[axes.column];
  if ((tensor.dtype == DType::i8 || tensor.dtype == DType::u8) && tensor.memory != Memory::cuda) {
    dtype_ = tensor.dtype;
    data_ = tensor.data;
    quantization_ = tensor.quantization.value_or(Quantization());
    steps_ = {tensor.strides[axes.channel], tensor.strides[axes.row], tensor.strides[axes.column]};
  } else {
    floats_.load(outputs);
    dtype_ = DType::f32;
    data_ = floats_.values().data();
    quantization_ = {};
    steps_ = layout_ == Layout::nchw ? Steps{rows * columns, columns, 1}
                                     : Steps{1, columns * channels, channels};
  }
  channels -= first_channel_;
  data_ = static_cast<const std::byte*>(data_) + first_channel_ * steps_.channel * size_of(dtype_);
}

template <class Use>
void FeatureMap::visit(const Use& use) const {
  switch (dtype_) {
    case DType::i8: return use(static_cast<const std::int8_t*>(data_));
    case DType::u8: return use(static_cast<const std::uint8_t*>(data_));
    default: return use(static_cast<const float*>(data_));
  }
}

void FeatureMap::read_cell(std::int64_t row, std::int64_t column,
                           std::vector<float>& values) const {
  values.resize(channels);
  visit([&](const auto* elements) {
    const auto* cell = elements + row * steps_.row + column * steps_.column;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      values[channel] = real(cell[channel * steps_.channel]);
    }
  });
}

void FeatureMap::read_channel(std::int64_t channel, std::vector<float>& values) const {
  values.resize(rows * columns);
  visit([&](const auto* elements) {
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto* cells = elements + channel * steps_.channel + row * steps_.row;
      for (std::int64_t column = 0; column < columns; ++column) {
        values[row * columns + column] = real(cells[column * steps_.column]);
      }
    }
  });
}

template <class Element>
void FeatureMap::find_highest(const Element* row, std::span<float> highest) const {
  constexpr std::int64_t kBlock = 128;
  const auto [channel_step, row_step, column_step] = steps_;
  // Planes are read a run of cells at a time, and packed channels a cell at a time.
  const std::int64_t block = column_step == 1 ? kBlock : 1;
  std::array<Element, kBlock> best{};
  for (std::int64_t first = 0; first < columns; first += block) {
    const std::int64_t count = std::min(block, columns - first);
    const Element* cells = row + first * column_step;
    std::copy_n(cells, count, best.begin());
    if (count == 1 && channel_step == 1) {
      best[0] = std::ranges::max(std::span(cells, channels));
    } else {
      for (std::int64_t channel = 1; channel < channels; ++channel) {
        std::transform(best.begin(), best.begin() + count, cells + channel * channel_step,
                       best.begin(), [](Element a, Element b) { return std::max(a, b); });
      }
    }
    std::transform(best.begin(), best.begin() + count, &highest[first],
                   [&](Element stored) { return real(stored); });
  }
}

void FeatureMap::find_highest(std::vector<float>& highest) const {
  highest.resize(rows * columns);
  visit([&](const auto* elements) {
    for (std::int64_t row = 0; row < rows; ++row) {
      find_highest(elements + row * steps_.row, std::span(highest).subspan(row * columns, columns));
    }
  });
}

}  // namespace foveal
