#include "pipeline/stages/handover.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/half.h"
#include "core/tensors.h"

namespace foveal {
namespace {

/// Returns the end of what it wrote.
template <class Element>
Element* gather(const TensorView& from, std::size_t axis, const std::byte* source, Element* to) {
  const std::int64_t length = from.shape[axis];
  const std::int64_t stride = from.strides[axis];
  if (axis + 1 < from.shape.size()) {
    for (std::int64_t i = 0; i < length; ++i) {
      to = gather(from, axis + 1, source + i * stride, to);
    }
    return to;
  }
  for (std::int64_t i = 0; i < length; ++i) {
    std::memcpy(to + i, source + i * stride, sizeof(Element));
  }
  return to + length;
}

/// As QuantizeLinear does it. NaN becomes the lowest value.
template <class Element>
void quantize_all(std::span<const float> values, Quantization quantization, void* memory) {
  using Limits = std::numeric_limits<Element>;
  std::ranges::transform(values, static_cast<Element*>(memory), [&](float value) {
    const double level = std::nearbyint(value / quantization.scale) + quantization.zero_point;
    return level > Limits::min() ? static_cast<Element>(std::min<double>(level, Limits::max()))
                                 : Limits::min();
  });
}

void* room_in(std::vector<std::int64_t>& scratch, std::size_t bytes) {
  scratch.resize(std::max(scratch.size(), bytes / sizeof(std::int64_t) + 1));
  return scratch.data();
}

}  // namespace

Shape transposed(Shape axes, Transpose transpose) {
  if (transpose == Transpose::to_nchw) {
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  } else if (transpose == Transpose::to_nhwc) {
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  }
  return axes;
}

void Handover::copy(TensorView output, const StageLink& link, Session& taker, std::size_t input) {
  output.shape = transposed(std::move(output.shape), link.transpose);
  output.strides = transposed(std::move(output.strides), link.transpose);
  const TensorView& target = taker.input(input, link.shape.value_or(output.shape));
  TensorView dense = output.is_dense() ? std::move(output) : packed(output);
  dense.quantization = link.from;
  void* elements = dense.dtype == target.dtype && link.from == link.to
                       ? dense.data
                       : converted(dense, target.dtype, link.to);
  copy_elements(TensorView::dense(elements, target.dtype, target.shape), target);
}

TensorView Handover::packed(const TensorView& tensor) {
  const std::size_t size = size_of(tensor.dtype);
  void* memory = room_in(packed_, tensor.element_count() * size);
  const auto* source = static_cast<const std::byte*>(tensor.data);
  switch (size) {
    case 1: gather(tensor, 0, source, static_cast<std::uint8_t*>(memory)); break;
    case 2: gather(tensor, 0, source, static_cast<std::uint16_t*>(memory)); break;
    case 4: gather(tensor, 0, source, static_cast<std::uint32_t*>(memory)); break;
    default: gather(tensor, 0, source, static_cast<std::uint64_t*>(memory));
  }
  return TensorView::dense(memory, tensor.dtype, tensor.shape);
}

void* Handover::converted(const TensorView& tensor, DType dtype,
                          std::optional<Quantization> quantization) {
  const std::size_t count = tensor.element_count();
  if (dtype == DType::f32) {
    // The tensor is of another type, so its values are in the scratch memory.
    as_floats(tensor, values_);
    return values_.data();
  }
  void* memory = room_in(converted_, count * size_of(dtype));
  if (dtype == DType::i64) {
    std::copy_n(static_cast<const std::int32_t*>(tensor.data), count,
                static_cast<std::int64_t*>(memory));
    return memory;
  }
  const std::span<const float> values = as_floats(tensor, values_);
  const Quantization steps = quantization.value_or(Quantization());
  switch (dtype) {
    case DType::u8: quantize_all<std::uint8_t>(values, steps, memory); break;
    case DType::i8: quantize_all<std::int8_t>(values, steps, memory); break;
    case DType::u16: quantize_all<std::uint16_t>(values, steps, memory); break;
    case DType::i16: quantize_all<std::int16_t>(values, steps, memory); break;
    default: std::ranges::transform(values, static_cast<std::uint16_t*>(memory), float_to_half);
  }
  return memory;
}

}  // namespace foveal
