#pragma once

#include <span>
#include <string>
#include <vector>

#include "foveal/tensor.h"

namespace foveal {

/// A shape as messages show it, such as "[1,3,?,?]"; a negative axis is dynamic.
std::string describe(const Shape& shape);

std::size_t element_count(const Shape& shape);

inline std::size_t byte_count(const TensorView& tensor) {
  return tensor.element_count() * size_of(tensor.dtype);
}

/// Between two tensors of one type and shape, whatever their strides.
void copy_elements(const TensorView& from, const TensorView& to);

/// A tensor's values in row-major order: its own memory if that is dense f32, and otherwise a
/// converted, dequantised copy in `scratch`.
std::span<const float> as_floats(const TensorView& tensor, std::vector<float>& scratch);

}  // namespace foveal
